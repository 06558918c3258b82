package main

import (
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
		"info a.mtx --verify": "is none",
	} {
		sh.run(line).fails(badUsage, want)
	}
	whole := sh.read("a.lacuna")
	sh.write("cut.lacuna", whole[:len(whole)/2])
	sh.run("search cut.lacuna --query word").fails(badData, "cut.lacuna is damaged", "cut short")
	sh.run("search a.txt --query word").fails(badData, "not an index")
	sh.run("index --update none.lacuna a.txt").fails(badData, "none.lacuna")
}
