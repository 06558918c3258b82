package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// finds checks the column id of a search's table.
func (r result) finds(want ...string) {
	r.t.Helper()
	var got []string
	for line := range strings.Lines(r.ok().stdout) {
		got = append(got, strings.Split(line, "\t")[1])
	}
	if !slices.Equal(got[1:], want) {
		r.t.Errorf("%q found %q, want %q", r.args, got[1:], want)
	}
}

func TestIndexAndSearchText(t *testing.T) {
	sh := newShell(t, files{
		"corpus.jsonl": `{"_id": "a", "title": "Herons", "text": "They wait.", "metadata": {}}
{"_id": 7, "title": "", "text": "A fox waited"}` + "\n",
		"queries.jsonl": `{"_id": "q1", "text": "heron"}` + "\n" + `{"_id": "q2", "text": "the zebra"}` + "\n",
	})
	sh.run("index corpus.jsonl --language english -o a.lacuna").ok().notes("2 documents")
	// Each has two terms, so the score is the rarity: ln(1 + 1.5/1.5).
	sh.run("search a.lacuna queries.jsonl").ok().shows("query\tid\tscore\nq1\ta\t0.6931472\n").notes("1 query", `"q2"`)
	sh.run("search a.lacuna --query Foxes --to trec").prints("0 Q0 7 1 0.6931472 lacuna\n")
	sh.run("search a.lacuna --query waiting").finds("7", "a")
	sh.run("search a.lacuna --query waiting -k 1").finds("7")
	sh.run("info a.lacuna --verify").ok().shows("index of text", "documents      2", "english", "verified")
	sh.run("info a.lacuna --json").ok().shows(`"kind":"text"`, `"rows":2`)
	sh.holds("a.lacuna", "corpus.jsonl", "queries.jsonl")
}

func TestUpdateAnIndex(t *testing.T) {
	sh := newShell(t, files{
		"lines.txt": "red fox\n\nred barn\n", "more.txt": "red kite\n", "gone.txt": "2\r\nnone\r\n",
		"new.csv": "key,body\n0,grey heron\nx,red deer\n", "twice.csv": "id,text\na,b\nc,d\na,e\n", "lacks.csv": "id,text\na,b\n,c\n",
	})
	sh.run("index lines.txt -o a.lacuna").ok()
	sh.run("index --update a.lacuna more.txt --delete gone.txt").ok().notes("numbered from 3", `"none"`, "1 added, 0 replaced and 1 deleted")
	sh.run("index --update a.lacuna new.csv --id key -c body -o b.lacuna").ok().notes("1 added, 1 replaced")
	sh.run("index --update a.lacuna twice.csv").fails(badData, "twice.csv", "line 4", `same id, "a"`)
	sh.run("index --update a.lacuna lacks.csv").fails(badData, "line 3", "id is missing")
	sh.run("index --update a.lacuna new.csv").fails(badData, "key", "body")
	sh.run("search a.lacuna --query red").finds("0", "3")
	sh.run("search b.lacuna --query red").finds("3", "x")
}

func TestIndexAFolder(t *testing.T) {
	sh := newShell(t, files{
		"notes/a b.md": "grey\r\nheron", "notes/deep/b.txt": "\xff\xfeh\x00e\x00r\x00o\x00n\x00", "notes/.git/c": "heron",
		"notes/d.png": "\x89PNG\r\n\x1a\n\x00\x00", "notes/empty": "",
	})
	sh.run("index notes -o a.lacuna").ok().notes(`"d.png", "empty"`, "2 documents")
	sh.run("search a.lacuna --query heron").finds("deep/b.txt", "a b.md")
	sh.run("search a.lacuna --query heron --to trec").fails(badData, `"a b.md"`)
}

func TestIndexAndSearchVectors(t *testing.T) {
	sh := newShell(t, files{
		"docs.jsonl":    `{"id": "a", "vector": {"cat": 3}}` + "\n" + `{"id": "b", "vector": {"dog": 2, "cat": 1}}` + "\n",
		"new.jsonl":     `{"id": "a", "vector": {"owl": 9}}` + "\n" + `{"id": "c", "vector": {"dog": 1}}` + "\n",
		"queries.jsonl": `{"id": "q", "vector": {"owl": 4, "cat": 3}}` + "\n", "gone.txt": "b\n1\n",
		"plain.mtx": "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 1\n2 2 2\n",
	})
	sh.run("index docs.jsonl --metric dot -o dot.lacuna").ok().notes("2 rows")
	sh.run("search dot.lacuna queries.jsonl").prints("query\tid\tscore\nq\ta\t9\nq\tb\t3\n")
	sh.run("index --update dot.lacuna new.jsonl --delete gone.txt").ok().notes("1 added, 1 replaced and 1 deleted", `"1"`)
	sh.run("search dot.lacuna queries.jsonl").prints("query\tid\tscore\nq\ta\t36\nq\tc\t0\n")
	sh.run("info dot.lacuna --verify").ok().shows("index of vectors", "dot")

	sh.run("index docs.jsonl --metric euclidean -o far.lacuna").ok()
	sh.run("search far.lacuna queries.jsonl -k 1 --to trec").prints("q Q0 a 1 -4 lacuna\n")

	sh.run("index plain.mtx --metric manhattan -o plain.lacuna").ok()
	sh.run("index --update plain.lacuna plain.mtx --delete gone.txt").ok().notes("3 rows")
	sh.run("search plain.lacuna plain.mtx -k 1").finds("0", "3")
}

func TestIndexTakesQuoting(t *testing.T) {
	sh := newShell(t, files{"a.csv": "id,text\n1,\"grey heron\n2,red fox\"\n"})
	sh.run("index a.csv --quoting none -o a.lacuna").ok()
	if found := sh.run("search a.lacuna --query fox").ok(); !strings.Contains(found.stdout, "fox\t2\t") {
		t.Errorf("got %q, want the document 2", found.stdout)
	}
}

func TestIndexAndSearchRefuse(t *testing.T) {
	sh := newShell(t, files{"a.txt": "word\n", "a.mtx": "%%MatrixMarket matrix coordinate real general\n1 1 0\n"})
	sh.run("index a.txt -o a.lacuna").ok()
	sh.run("index a.mtx -m dot -o m.lacuna").ok()
	for line, want := range map[string]string{
		"index a.txt": "-o", "index -o b.lacuna": "DOCS", "index a.txt -o a.txt": "also an input",
		"index a.txt --delete a.txt -o b.lacuna": "--update", "index a.txt --language elvish -o b.lacuna": "english",
		"index a.mtx -o b.lacuna": "--metric", "index a.txt --transpose -o b.lacuna": "does not apply",
		"index --update a.lacuna a.txt --language german": "cannot change", "index --update a.lacuna": "DOCS, --delete",
		"search a.lacuna": "QUERIES or --query", "search a.lacuna a.txt -k 0": "at least 1",
		"search m.lacuna --query a": "vectors", "search a.lacuna a.txt -o a.lacuna --to tsv": "also an input",
		"info a.mtx --verify": "is none", "index a.txt --graph -o b.lacuna": "--graph does not apply",
		"search a.lacuna a.txt --dense": "--dense does not apply", "search m.lacuna a.mtx --sheet a": "--sheet does not apply",
	} {
		sh.run(line).fails(badUsage, want)
	}
	whole := sh.read("a.lacuna")
	sh.write("cut.lacuna", whole[:len(whole)/2])
	sh.run("search cut.lacuna --query word").fails(badData, "cut.lacuna is damaged", "cut short")
	sh.run("search a.txt --query word").fails(badData, "not an index")
	sh.run("index --update none.lacuna a.txt").fails(badData, "none.lacuna")
}

func TestIndexTakesInputsAsTheyCome(t *testing.T) {
	sh := newShell(t, files{
		"a.csv": "body,id\nred fox,f\n", "none.txt": "", "twice.csv": "id,query\nq,fox\nq,red\n",
		"v.jsonl": `{"id": "a", "vector": {"cat": 3}}` + "\n",
	})
	long := strings.Repeat("é", 124) + ".lacuna" // 255 bytes
	sh.run("index a.csv -o", long).ok()
	sh.run("index a.csv --delete none.txt --update", long).ok().notes("1 replaced and 0 deleted")
	sh.run("search --query fox", long).finds("f")
	sh.run("search", long, "twice.csv").fails(badData, "line 3", `same id, "q"`)
	sh.run("search", long, long).fails(badUsage, "is an index")
	sh.run("index v.jsonl -o v.lacuna").fails(badData, "--column")
}

func TestIndexAFolderWithOddNames(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems refuse names that are not UTF-8")
	}
	sh := newShell(t, files{"notes/caf\xe9/a": "heron", "other/b": "heron"})
	if err := os.Symlink("../other", "notes/link"); err != nil {
		t.Fatal(err)
	}
	sh.run("index notes/ -o a.lacuna").ok().notes(`not followed: "link"`, "1 document")
	sh.run("index notes/link -o a.lacuna").ok()
	sh.run("search a.lacuna --query heron").finds("b")
	sh.run("index notes --format csv -o a.lacuna").fails(badUsage, "do not apply")
}

func TestLaterVectorsCountFromTheBaseOfTheIndex(t *testing.T) {
	sh := newShell(t, files{
		"data.svm": "1 0:1\n0 1:1\n", "query.svm": "1 1:1\n", "wider.svm": "1 5:1\n",
		"declared.svm": "# Column indices are one-based\n1 1:1\n",
	})
	sh.run("index data.svm -m euclidean -o a.lacuna").ok()
	sh.run("search a.lacuna query.svm -k 1 --to trec").prints("0 Q0 1 1 0 lacuna\n")
	sh.run("search a.lacuna declared.svm -k 1").finds("0")
	sh.run("search a.lacuna query.svm -k 1 --index-base 1").finds("0")
	sh.run("index --update a.lacuna wider.svm").ok()
	sh.run("info a.lacuna --json").ok().shows(`"columns":6`, `"index_base":0`)
	sh.run("search a.lacuna query.svm -k 1").finds("1")
}

func TestVectorsNeedIDsAndKnownColumns(t *testing.T) {
	const cat = `{"id": "a", "vector": {"cat": 3}}` + "\n"
	sh := newShell(t, files{
		"cat.jsonl": cat, "twice.jsonl": cat + cat, "owl.jsonl": cat + `{"id": "o", "vector": {"owl": 1}}` + "\n",
		"a.svm": "1 0:1\n0 1:1\n", "names.txt": "\nb\n",
	})
	sh.run("index cat.jsonl -m dot -o a.lacuna").ok()
	sh.run("search a.lacuna twice.jsonl").fails(badData, `same id, "a"`)
	sh.run("search a.lacuna owl.jsonl").ok().notes(`1 query has no column that is in the index: "o"`)
	sh.run("index a.svm -m dot --names names.txt -o b.lacuna").fails(badData, "row 0 is missing")
}

func TestReplacedVectorsLeaveNothingBehind(t *testing.T) {
	var rows strings.Builder
	for i := range 100 {
		fmt.Fprintf(&rows, `{"id": "r%d", "vector": {"cat": %d}}`+"\n", i, i+1)
	}
	sh := newShell(t, files{"rows.jsonl": rows.String(), "query.jsonl": `{"vector": {"cat": 1}}` + "\n"})
	sh.run("index rows.jsonl -m dot -o a.lacuna").ok()
	fresh := len(sh.read("a.lacuna"))
	for range 8 {
		sh.run("index --update a.lacuna rows.jsonl").ok().notes("100 rows: 0 added, 100 replaced")
		if size := len(sh.read("a.lacuna")); size > fresh*5/4 {
			t.Fatalf("the file has %d bytes, and a fresh one %d", size, fresh)
		}
	}
	sh.run("search a.lacuna query.jsonl -k 2").finds("r99", "r98")
}
