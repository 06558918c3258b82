package parallel

import "sort"

// Cut returns where part i begins when lines are cut into parts of about equal
// work: part i has the lines from Cut(i) up to Cut(i+1). Line j holds the
// entries from pointers[j] up to pointers[j+1], and counts as one entry itself.
func Cut[I int | int32 | int64](pointers []I, i, parts int) int {
	lines := len(pointers) - 1
	if i >= parts {
		return lines
	}
	work := func(line int) int { return int(pointers[line]-pointers[0]) + line }
	target := int(float64(work(lines)) * float64(i) / float64(parts))
	return sort.Search(lines, func(line int) bool { return work(line) >= target })
}
