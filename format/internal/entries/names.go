package entries

import (
	"github.com/lacuna-sparse/lacuna/format/internal/codec"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// Names numbers the names of rows or columns in the order of their first use.
type Names struct {
	List    []string
	numbers map[string]int
}

// Number returns a name's number, and checks and adds a new one.
func (n *Names) Number(c call.Call, name []byte, s *codec.Settings) (int, error) {
	if number, ok := n.numbers[string(name)]; ok {
		return number, nil
	}
	if n.numbers == nil {
		n.numbers = map[string]int{}
	}
	number := len(n.List)
	if err := AppendName(c, &n.List, name, s); err != nil {
		return 0, err
	}
	n.numbers[n.List[number]] = number
	return number, nil
}

// Has reports whether a name has a number.
func (n *Names) Has(name string) bool {
	_, ok := n.numbers[name]
	return ok
}

// AppendName checks a name from a file and appends it to a list.
func AppendName(c call.Call, list *[]string, name []byte, s *codec.Settings) error {
	if err := CheckName(name, s); err != nil {
		return err
	}
	return AppendText(c, list, string(name))
}

// AppendText appends to a list that grows with a file.
func AppendText(c call.Call, list *[]string, text string) (err error) {
	// Texts, and a map of them, come in pieces too small to check one by one, so one stands for a run.
	// A map doubles all its tables at nearly the same time, so the overhead is well above the average.
	const overhead, run, long = 256, 256, 4 << 10
	if len(text) >= long {
		err = c.Afford(len(text), 1)
	} else if len(*list)%run == run-1 {
		err = c.Afford(run, overhead+len(text))
	}
	if err != nil {
		return err
	}
	if *list, err = call.Grow(c, *list, 1); err == nil {
		*list = append(*list, text)
	}
	return err
}
