package main

import (
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna/link"
)

var linkFiles = files{
	"a.csv": "id,name,phone,score\nA1,Café Bizou,818/788-3536,7\n\nA2,Hotel Bel-Air,,8\nA3,Apple Pan,310 475 3585,=9\n",
	"b.tsv": "key\tcustomer\tPhone\tcity\nB1\tAsahi Ramen\t7799224411\tLA\nB2\tHOTEL BEL AIR\t(310) 472-1211\t\nB3\tCafe Bizou\t(818) 788 3536\tOaks\n",
	"c.csv": "id,name,year\nx,Grey Heron,1\ny,Curlew,1\n\nz,grey heron,2\nw,GREY-HERON,1\n",
}

const linkBoth = "link a.csv b.tsv --on name=customer --on phone "

// barred returns TSV from lines with bars between their cells.
func barred(lines ...string) string {
	return strings.ReplaceAll(strings.Join(lines, "\n"), "|", "\t") + "\n"
}

func TestLinkJoinsTwoTables(t *testing.T) {
	sh := newShell(t, linkFiles)
	sh.run(linkBoth).prints(barred(
		"row|match_row|score|name|match_customer|name_similarity|phone|match_Phone|phone_similarity",
		"0|2|1|Café Bizou|Cafe Bizou|1|818/788-3536|(818) 788 3536|1",
		"2|1|1|Hotel Bel-Air|HOTEL BEL AIR|1||(310) 472-1211|",
	)).notes("pairs: 2; unmatched rows: 1 of 3 on the left, 1 of 3 on the right", "threshold: 0.", "found")
	sh.run("link a.csv b.tsv --on name=customer:2 --id id --id key --one-to-one --unmatched both --keep score --keep-match city -t 0.9").prints(barred(
		"row|match_row|score|name|match_customer|name_similarity|score_2|match_city",
		"A1|B3|1|Café Bizou|Cafe Bizou|1|7|Oaks",
		"A2|B2|1|Hotel Bel-Air|HOTEL BEL AIR|1|8|",
		"A3|||Apple Pan|||=9|",
		"|B1|||Asahi Ramen|||LA",
	)).notes("threshold: 0.9, given")
	sh.run("link a.csv b.tsv --on phone --id id --id key --keep-all --unmatched right").shows("\tname\tscore_2\tmatch_customer\tmatch_city\n", "\n\tB2\t")
	for _, kind := range []string{"xlsx", "parquet", "jsonl"} {
		sh.run(linkBoth+"--unmatched both -o", "joined."+kind).ok()
		sh.run("link --on name --keep match_row", "joined."+kind).shows("\tHotel Bel-Air\t1\n")
	}
}

func TestLinkGroupsOneTable(t *testing.T) {
	sh := newShell(t, linkFiles)
	sh.run("link c.csv --on name --id id").prints(barred(
		"row|group|group_size|score|name", "x|x|3|1|Grey Heron", "y|y|1||Curlew", "z|x|3|1|grey heron", "w|x|3|1|GREY-HERON",
	)).notes("groups: 2; rows: 4")
	sh.run("link c.csv --on name --block year --keep year").shows("\n2\t2\t1\t\t\t\n3\t3\t1\t\tgrey heron\t2\n4\t0\t2\t1\t")
}

func TestLinkListsDoubtfulPairs(t *testing.T) {
	sh := newShell(t, files{"a.csv": "name\nabcdefghij\nklmnopqrstuvwxyz\n", "b.csv": "name\nabcdefghiz\nklmnopqrstuvwxya\n"})
	sh.run("link a.csv b.csv --on name -t 0.85 --to jsonl --review doubt.csv").shows(`"row":1`).notes("pairs: 1;", "pairs near it: 2\n")
	if lines := strings.Split(sh.read("doubt.csv"), "\n"); len(lines) != 4 || !strings.Contains(lines[0], "score,accepted,name,") ||
		!strings.Contains(lines[1], ",yes,klm") || !strings.Contains(lines[2], ",no,abc") {
		t.Errorf("got %q", lines)
	}
}

func TestLinkScoresItselfAgainstTheTruth(t *testing.T) {
	sh := newShell(t, linkFiles)
	for _, header := range []string{"", "left,right\n"} {
		sh.write("true.csv", header+"A1,B3\nA3,B1\nA2,B2\nA2,\n")
		sh.run(linkBoth + "-q --id id --id key --truth true.csv").notes("precision 1.0000, recall 0.6667, F1 0.8000")
	}
	sh.run(linkBoth+"--truth true.csv").fails(badData, "true.csv: line 2", `a.csv has no row "A1"`)
	sh.run("link c.csv --on name --id id --truth true.csv").fails(badData, `c.csv has no id "A1"`)
	sh.write("true.csv", "a,b\n3,0\n")
	sh.run("link c.csv --on name --truth true.csv").notes("precision 0.3333, recall 1.0000")
}

func TestLinkSaysWhatIsWrong(t *testing.T) {
	sh := newShell(t, linkFiles)
	sh.write("empty.csv", "name,phone\n")
	sh.run("link a.csv b.tsv --on name").fails(badData, "b.tsv", `"name"`, "customer")
	sh.run("link c.csv --on name --id year").fails(badData, `c.csv repeats the id "1"`)
	sh.run("link a.csv empty.csv --on name").fails(badData, "empty.csv is empty")
	sh.run(linkBoth+"--block id=key").fails(badData, "the block leaves no candidates")
	for line, want := range map[string]string{
		"link a.csv b.tsv":                      "--on NAME",
		"link a.csv --on name:0":                "positive",
		"link a.csv --on name=":                 "NAME or LEFT=RIGHT",
		"link a.csv --on name=id":               "needs two tables",
		"link a.csv --on name --one-to-one":     "need two tables",
		linkBoth + "-t 80":                      "from 0 to 1",
		linkBoth + "--unmatched all":            "left, right or both",
		linkBoth + "--review x.npz":             "--review takes a file that ends in .tsv",
		linkBoth + "--review a.csv":             "is also an input",
		linkBoth + "--truth c.csv -o c.csv":     "is also an input",
		linkBoth + "--review ./x.csv -o x.csv ": "both go to",
	} {
		sh.run(line).fails(badUsage, want)
	}
	sh.holds("a.csv", "b.tsv", "c.csv", "empty.csv")
}

func TestScoresAreDrawnWithTheCut(t *testing.T) {
	cut := link.Cut{Threshold: 0.1, Histogram: make([]int, 100)}
	cut.Histogram[0], cut.Histogram[2], cut.Histogram[99] = 1000, 9, 1000
	gap := strings.Repeat(" ", 47)
	want := strings.Repeat("   █ "+gap+"█\n", 2) + "   ██" + gap + "█\n  0─────▲─"
	if got := drawScores(cut); !strings.HasPrefix(got, want) {
		t.Errorf("got\n%s", got)
	}
}
