package main

import (
	"strings"
	"testing"
)

const (
	matchHead = "row\ttext\tmatch_row\tmatch_text\tsimilarity\n"
	groupHead = "row\ttext\tgroup\tgroup_text\n"
)

func TestMatchWithinOneList(t *testing.T) {
	sh := newShell(t, files{"a.txt": "Zürich\n\nZURICH\nq\n zurich\n\n"})
	sh.run("match a.txt").notes("1 of 4 rows found no match").
		prints(matchHead + "0\tZürich\t2\tZURICH\t1\n2\tZURICH\t0\tZürich\t1\n4\t zurich\t0\tZürich\t1\n")
	sh.run("match a.txt -k 9 -t 1 --keep-accents").prints(matchHead + "2\tZURICH\t4\t zurich\t1\n4\t zurich\t2\tZURICH\t1\n")
	sh.run("match a.txt -t 1 --keep-case").prints(matchHead)
	sh.run("match a.txt --groups").
		prints(groupHead + "0\tZürich\t0\tZürich\n1\t\t1\t\n2\tZURICH\t0\tZürich\n3\tq\t3\tq\n4\t zurich\t0\tZürich\n")
	sh.screen = plainScreen
	sh.run("match a.txt").shows("row  text     match_row  match_text  similarity\n0    Zürich   2          ZURICH      1\n")
}

func TestMatchAcrossTwoLists(t *testing.T) {
	sh := newShell(t, files{
		"a.csv": "id,name\nA1,red fox\nA2,\n,\nA3,blue\n",
		"b.tsv": "key\ttitle\nB1\tfox, red\nB2\tred\n",
	})
	// Of four strings, three have "red" and two "fox": 1.223 / √(1.223² + 1.511²).
	sh.run("match a.csv b.tsv -c name -c title --id id --id key --words -k 5").notes("2 of 3 rows").
		shows(matchHead + "A1\tred fox\tB1\tfox, red\t1\nA1\tred fox\tB2\tred\t0.62922")
	sh.stdin = "BLUE\n"
	sh.run("match - a.csv --column name --id id").prints(matchHead + "0\tBLUE\tA3\tblue\t1\n")
	sh.run("match a.csv --column name --id id --groups").prints(groupHead + "A1\tred fox\tA1\tred fox\nA2\t\tA2\t\nA3\tblue\tA3\tblue\n")
}

func TestMatchReadsTablesAsSpreadsheetsSaveThem(t *testing.T) {
	const want = matchHead + "0\tLee, A\t3\tLEE, A\t1\n3\tLEE, A\t0\tLee, A\t1\n"
	for name, content := range (files{
		"clean.csv":      "name,n\n\"Lee, A\",1\nx,2\n,3\n\"LEE, A\",4\n",
		"european.csv":   "\ufeffsep=;\r\nn;Name \r\n1,5;Lee, A\r\n2;x\r\n;\r\n4;LEE, A\r\n;\r\n",
		"titled.csv":     "Customers,\n\nname,n\n\"Lee, A\",\"two\r\nlines\"\nx\n\n\"LEE, A\",4",
		"one-column.tsv": "name\nLee, A\nx\n\nLEE, A\n",
		"tabs.txt":       "n\tname\r1\tLee, A\r2\tx\r\r4\tLEE, A\r",
	}) {
		newShell(t, files{name: content}).run("match --column name", name).prints(want)
	}
	sh := newShell(t, files{"a.csv": "name\n\"Lee, A\"\nx\n\n\"LEE, A\"\n"})
	sh.run("match a.csv").prints(want).notes("taken for a header", "--format txt")
	sh.run("match a.csv --format txt").shows("\n1\t")
}

func TestMatchWritesNoFormulas(t *testing.T) {
	sh := newShell(t, files{"a.csv": "id,name\n@1,\"=é(1,2)\"\n-x,\"=É(1,2)\"\n"})
	sh.run("match a.csv -c name --id id -o out.csv").prints("")
	const want = "\ufeffrow,text,match_row,match_text,similarity\n" +
		`'@1,"'=é(1,2)",'-x,"'=É(1,2)",1` + "\n" + `'-x,"'=É(1,2)",'@1,"'=é(1,2)",1` + "\n"
	if got := sh.read("out.csv"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	sh.run("match out.csv -c text --id row").shows("@1\t=é(1,2)\t-x\t=É(1,2)\t1\n")
}

func TestMatchTakesMegabyteStrings(t *testing.T) {
	long := strings.Repeat("abcdefg", 150_000)
	got := newShell(t, files{"a.txt": long + "\n" + long + "\n"}).run("match a.txt").ok().stdout
	if strings.ReplaceAll(got, long, "long") != matchHead+"0\tlong\t1\tlong\t1\n1\tlong\t0\tlong\t1\n" {
		t.Errorf("got %.200q", got)
	}
}

func TestMatchNamesWhatIsWrong(t *testing.T) {
	sh := newShell(t, files{
		"empty.txt": " \n", "empty.csv": "", "header.csv": "id,name\n", "good.csv": "id,name\n1,a\n",
		"quote.csv": "id,name\n1,a\n2,\"b\n3,c\n", "twice.csv": "id,name\n7,a\n8,b\n7,c\n", "no-id.csv": "id,name\n,a\n",
		"wide.csv": "id,name\n1,a\n2,b\n3,Lee, A\n", "names.csv": "name,name\na,b\n", "latin.txt": "a\nZ\xfcrich\n",
	})
	for line, texts := range map[string][]string{
		"empty.txt":                  {"empty.txt", "empty"},
		"empty.csv":                  {"empty.csv", "is empty"},
		"header.csv -c name":         {"no rows"},
		"absent.txt":                 {"absent.txt"},
		"good.csv":                   {"--column", `"id", "name"`},
		"good.csv -c title":          {`no column "title"`, `"id", "name"`},
		"good.csv -c name --id key":  {`no column "key"`},
		"quote.csv -c name":          {"line 3", "never closed"},
		"twice.csv -c name --id id":  {"line 4", `"7"`, "line 2"},
		"no-id.csv -c name --id id":  {"line 2", "id is empty"},
		"wide.csv -c name":           {"line 4", "needs quotes"},
		"names.csv -c name":          {"line 1", "two columns"},
		"good.csv latin.txt -c name": {"latin.txt", "line 2", "--encoding"},
	} {
		sh.run("match "+line).fails(badData, texts...)
	}
	for line, text := range map[string]string{
		"a -k 0": "at least 1", "a -t 80": "0 to 1", "a -t NaN": "0 to 1", "a b --groups": "one file", "a --groups -k 2": "-k",
		"a -c x -c y": "at most once", "- -": "only once", "a --format npz": "txt", "a -o b.npz": "csv", "a --delimiter ab": "delimiter",
	} {
		sh.run("match "+line).fails(badUsage, text)
	}
}

func TestMatchReadsEachInputInItsOwnWay(t *testing.T) {
	sh := newShell(t, files{
		"a.csv": "id:name\nA:Z\xfcrich\n", "b.csv": "id!name\nB!Zürich\n", "c.jsonl": `{"id": 7, "title": "Zu\u00adrich"}`,
	})
	sh.run("match a.csv b.csv -c name --id id --encoding latin1 --encoding utf-8 --delimiter : --delimiter !").
		prints(matchHead + "A\tZürich\tB\tZürich\t1\n")
	sh.run("match b.csv c.jsonl -c name -c title --delimiter ! --to jsonl").notes(`"name" of b.csv`, "lacuna link").
		prints(`{"row":0,"text":"Zürich","match_row":0,"match_text":"Zu` + "\u00ad" + `rich","similarity":1}` + "\n")
}

func TestMatchReadsAndWritesExcelAndParquet(t *testing.T) {
	sh := newShell(t, files{"a.csv": "id,name\n007,=red fox\n008,=RED FOX\n"})
	sh.run("match a.csv -c name --id id -o a.xlsx").prints("")
	sh.run("match a.xlsx --sheet sheet1 -c text --id row -o a.parquet").prints("")
	sh.run("match a.xlsx a.parquet -c text --id row").prints(matchHead + "007\t=red fox\t007\t=red fox\t1\n008\t=RED FOX\t007\t=red fox\t1\n")
	sh.run("match a.xlsx -c text --sheet People").fails(badData, "a.xlsx", `"Sheet1"`)
	sh.run("match a.csv -c name -o b.xlsx.gz").fails(badUsage, "compressed already")
	sh.screen = plainScreen
	sh.run("match a.csv -c name --to parquet").fails(badUsage, "terminal")
}
