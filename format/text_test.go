package format_test

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/internal/io/textio"
	"github.com/lacuna-sparse/lacuna/tensor"
)

const (
	mmBanner  = "%%MatrixMarket matrix coordinate "
	mmReal    = mmBanner + "real general\n"
	mmClean   = mmReal + "2 3 2\n1 1 1.5\n2 3 -4\n"
	mmArray   = "%%MatrixMarket matrix array "
	hbClean   = "Title\n 3 1 1 1\nRUA 2 3 2 0\n(4I1) (2I1) (2E8.1)\n1223\n12\n 1.5E+00-4.0E+00\n"
	cleanText = "[2 3] [1.5 0 0 0 0 -4]"
)

// cleanBzip2 is mmClean after bzip2, for which Go has no writer.
const cleanBzip2 = "" +
	"\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x24\x9e\x29\x89\x00\x00\x07\x5d\x80\x00\x10\x42\x03\x3e\x00\x00" +
	"\x02\x2e\xaf\x94\x40\x20\x00\x48\x6a\x68\x69\x37\xa8\x40\x1a\x79\x08\x9a\x34\xd0\x68\x00\x0a\xec\x7c\xb5" +
	"\x82\x4c\x3c\xdf\xb3\x7b\x99\x46\x08\x10\x63\x73\x47\xaf\x2c\xd1\x2b\x84\xcd\x19\x7f\x58\x64\x49\x93\xbe" +
	"\x58\x92\x01\x90\xa8\xc3\xe2\xee\x48\xa7\x0a\x12\x04\x93\xc5\x31\x20"

type textCase struct {
	name, text string
	want       string // what showText prints, or a pattern for the error
	opts       []lacuna.Option
}

func textWith(name, text, want string, opts ...lacuna.Option) textCase {
	return textCase{name, text, want, opts}
}

func inUTF16(ascii string) string {
	return "\xff\xfe" + strings.Join(strings.Split(ascii, ""), "\x00") + "\x00"
}

var soundTexts = []textCase{
	textWith("clean.mtx", mmClean, cleanText),
	textWith("packed.mtx.bz2", cleanBzip2, cleanText),
	textWith("crlf.mtx", strings.ReplaceAll(mmClean, "\n", "\r\n"), cleanText),
	textWith("cr.mtx", strings.ReplaceAll(mmClean, "\n", "\r"), cleanText),
	textWith("mark.mtx", "\ufeff"+mmClean, cleanText),
	textWith("wide.mtx", inUTF16(mmClean), cleanText),
	textWith("unmarked.mtx", inUTF16(mmClean)[2:], cleanText, format.Encoding("utf-16le")),
	textWith("UPPER.MTX", strings.ToUpper(strings.TrimSpace(mmClean)), cleanText),
	textWith("loose.mtx", strings.ReplaceAll(mmClean, "\n", " \n\n% caf\xe9\n\t"), cleanText),
	textWith("zero.mtx", mmReal+"2 3 2\n0 0 15D-1\n1 2 -4. % note\n", cleanText, format.IndexBase(0)),
	textWith("repeat.mtx", mmReal+"1 1 2\n1 1 2\n1 1 +3\n", "[1 1] [5]"),
	textWith("none.mtx", mmReal+"1 2 0\n", "[1 2] [0 0]"),
	textWith("whole.mtx", mmBanner+"integer general\n1 1 1\n1 1 1e+05\n", "[1 1] [100000]"),
	textWith("part.mtx", mmBanner+"integer general\n1 1 1\n1 1 2.75\n", "[1 1] [2.75]", format.DType(tensor.Float64)),
	textWith("once.mtx", mmReal+"1 1 1\n1 1 16777217.0000000001\n", "[1 1] [1.6777218e+07]", format.DType(tensor.Float32)),
	textWith("sides.mtx", mmBanner+"pattern symmetric\n3 3 3\n1 2\n3 1\n2 2\n", "[3 3] [0 1 1 1 1 0 1 0 0]"),
	textWith("skew.mtx", mmBanner+"integer skew-symmetric\n2 2 1\n2 1 3\n", "[2 2] [0 -3 3 0]"),
	textWith("hermitian.mtx", mmBanner+"complex hermitian\n2 2 1\n2 1 3 4\n", "[2 2] [0 (3-4i) (3+4i) 0]"),
	textWith("array.mtx", mmArray+"real general\n2 3\n1.5\n0\n0\n0\n0\n-4\n", cleanText),
	textWith("triangle.mtx", mmArray+"real symmetric\n2 2\n1\n2\n3\n", "[2 2] [1 2 2 3]"),
	textWith("strict.mtx", mmArray+"real skew-symmetric\n3 3\n1\n2\n3\n", "[3 3] [0 -1 -2 1 0 -3 2 3 0]"),
	textWith("vector.mtx", "%%MatrixMarket vector coordinate real general\n3 1\n2 7\n", "[3] [0 7 0]"),

	textWith("plain.svm", "+1 1:1.5\r\n\n-1 qid:9007199254740993 3:-4# a:b\r\n",
		cleanText+" labels [[1] [-1]] queries [0 9007199254740993]"),
	textWith("many.svm", "1,2 2:1 0:3 2:1\n 1:5\n7\n", "[3 3] [3 0 2 0 5 0 0 0 0] labels [[1 2] [] [7]]"),
	textWith("told.svm", "0 1:5\n", "[1 3] [0 5 0] labels [[0]]", format.IndexBase(0), format.Columns(3)),
	textWith("plain.tns", "# note\n\n2 1 2 5\n1 1 1 1", "[2 1 2] [1 0 0 5]"),
	textWith("zero.tns", "0 0 1.5\n1 2 -4\n", cleanText),
	textWith("zero.svm", "# Column indices are zero-based\n#\n0 1:5\n", "[1 2] [0 5] labels [[0]]"),
	textWith("cost.svm", "1 cost:2.5 qid:4 1:1.5\n", "[1 1] [1.5] labels [[1]] queries [4]"),
	textWith("weights.svm", "1:0.5 1:1.5\n-1:2 3:-4\n", cleanText+" labels [[1] [-1]]", format.LabelWeights(true)),
	textWith("unsorted.svm", "2:1 1:3\n", "[1 2] [3 1] labels [[]]", format.LabelWeights(false)),
	textWith("sizes.tns", "3 1\n1 2 2\n1 1 1 5\n", "[1 2 2] [5 0 0 0]"),
	textWith("sizes.tns", "2 2\n2 3\n1 1 1.5\n2 3 -4\n", cleanText),
	textWith("rank.tns", "2\n1 2\n1 1 5\n", "[1 2] [5 0]"),
	textWith("vector.tns", "2 2\n1 3\n3 4\n", "[3] [3 2 4]"),
	textWith("ones.mtx", mmBanner+"pattern general\n1 2 2\n1 1 1\n1 2 1.0 \n", "[1 2] [1 1]"),
	textWith("touching.hb", hbClean, cleanText),
	textWith("narrow.hb", "\n3 1 1 1 0\nrua 2 3 2 0\n(4I3) (2I3) (2E25.16)\n 1 2 2 3\n 1 2\n 1.5e0 -4.0e0\n", cleanText),
	textWith("fortran.hb", "\n5 1 1 2 1\nRRA 4 1 4\n(2I2)(4I2)(1P,2D9.2)(2E9.2)\nF 1\n 1 5\n 1 2 3 4\n  1.5D 02  1.0-002\n     25.0     1500\n1\n",
		"[4 1] [150 0.01 2.5 1.5]"),
	textWith("pattern.hb", "\n2 1 1 0\nPSA 2 2 1\n(3I2) (1I2)\n 1 2 2\n 2\n", "[2 2] [0 1 1 0]"),
	textWith("hermitian.hb", "\n3 1 1 1\nCHA 2 2 1\n(3I2) (1I2) (2F4.1)\n 1 2 2\n 2\n 3.0 4.0\n", "[2 2] [0 (3-4i) (3+4i) 0]"),
	textWith("skew.hb", "\n3 1 1 1\niza 2 2 1\n(3I2) (1I2) (1I2)\n 1 2 2\n 2\n 3\n", "[2 2] [0 -3 3 0]"),
	textWith("plain.smtx", "2, 3, 2\n0 1 2 \n0 2 \n", "[2 3] [1 0 0 0 0 1]"),
	textWith("one.smtx", "2, 3, 2\n0 1 2\n1 3\n", "[2 3] [1 0 0 0 0 1]", format.IndexBase(1)),
	textWith("none.smtx", "1, 2, 0\n0 0\n\n", "[1 2] [0 0]"),

	textWith("header.csv", "row,col,value\n0,0,1.5\n1,2,-4\n", cleanText),
	textWith("bare.tsv", "1\t1\t1.5\n2\t3\t-4\n", cleanText, format.IndexBase(1)),
	textWith("sheet.csv", "\ufeffRow;Col;Value\r\n0;0;1,5\r\n;;\r\n1;2;−4\r\n", cleanText),
	textWith("commas.csv", "0;0;1,5\n1;2;-4,0\n", cleanText),
	textWith("hint.csv", "sep=|\n0|0|1.5\n1|2|-4\n", cleanText),
	textWith("title.csv", "Export of May,,\nMade:,today,by us\n\"row\",\"col\",\"value\"\n0, 0 ,1.5,\n1.0,2,-4\n", cleanText),
	textWith("year.csv", "2024\nrow,col,value\n0,0,1.5\n1,2,-4\n", cleanText),
	textWith("joined.csv", "a,b,w\n0,0,1.5\na,b,w\n1,2,-4\n", cleanText),
	textWith("order.csv", ",Rating,time,item_id,userId\n0,1.5,9,0,0\n1,-4,9,2,1\n", cleanText),
	textWith("chosen.csv", "w,b,a\n1.5,0,0\n-4,2,1\n", cleanText, format.Fields("a", "B", "w")),
	textWith("unusual.csv", "a,b,w\n0,0,1.5\n1,2,-4\n", cleanText),
	textWith("pairs.csv", "0,1,\n1,0,\n", "[2 2] [0 1 1 0]"),
	textWith("groups.csv", "0;0;1.234\n0;1;1.234,5\n", "[1 2] [1234 1234.5]", format.DecimalMark(",")),
	textWith("late.csv", "7,0,1\n007,0,2\nx,1,3\n7,1,4\n", `[3 2] [1 4 2 0 0 3] rows ["7" "007" "x"]`),
	textWith("spelt.csv", "1,0,1\n2,0,1\n2.0,0,1\n3,0,1\n03,0,1\n4,0,1\nx,0,1\n",
		`[7 1] [1 1 1 1 1 1 1] rows ["1" "2" "2.0" "3" "03" "4" "x"]`),
	textWith("shown.csv", "1,0;0;1\n0,0;0;2\n", "[2 1] [2 1]"),
	textWith("thousand.csv", "1.000;0;1\n", `[1 1] [1] rows ["1.000"]`),
	textWith("ids.csv", "5,9,1\n", `[1 1] [1] rows ["5"] columns ["9"]`, format.IDsAsNames()),
	textWith("names.csv", "user,item,rating\n\"a,\r\n\"\"b\"\"\",'=1,2\n", `[1 1] [2] rows ["a,\r\n\"b\""] columns ["=1"]`),
	textWith("vector.tsv", "# load, in kN\n1.5\n\n-4e0\n", "[2] [1.5 -4]"),
	textWith("vector.csv", "load;\r\n\"1,5\";\r\n-4;\r\n", "[2] [1.5 -4]"),
	textWith("latin.csv", "caf\xe9,0,1\n", `[1 1] [1] rows ["café"]`, format.Encoding("windows-1252")),

	textWith("titled.csv", "Purchases,May\nuser,item\n0,1\n1,0\n", "[2 2] [0 1 1 0]"),
	textWith("titled.csv", "Purchases,May\nwho,what\n0,1\n1,0\n", "[2 2] [0 1 1 0]"),
	textWith("titled.csv", "Purchases,May\nuser,item\nann,tea\n", `[1 1] [1] rows ["ann"] columns ["tea"]`),
	textWith("words.csv", "a,b\nfrom,to\n", `[2 2] [1 0 0 1] rows ["a" "from"] columns ["b" "to"]`),
	textWith("dated.csv", "Report,May,2024\nrow,col,value\n0,0,1.5\n1,2,-4\n", cleanText),
	textWith("lens.csv", "1::1::1.5::900\n2::3::-4::901\n", cleanText, format.IndexBase(1)),
	textWith("lens.csv", "0,0,1,1700000000\n0,0,2,1700000001\n", "[1 1] [3]"),
	textWith("blanks.tsv", "# a comment\n0  0 1.5\n1 2 -4 \n", cleanText),
	textWith("grouped.csv", "row,col,value\n0,0,\"2,000\"\n0,1,\"1,234.5\"\n0,2,1.500\n", "[1 3] [2000 1234.5 1.5]"),
	textWith("visits.csv", "user,item,timestamp\n0,1,17\n1,0,18\n", "[2 2] [0 1 1 0]"),
	textWith("visits.csv", "a,b,time\n0,1,1700000000\n1,0,1700000001\n", "[2 2] [0 1 1 0]"),
	textWith("plays.csv", "user,item,orderId,playtime,created_at\n0,0,9,5,9\n", "[1 1] [5]"),
	textWith("letters.csv", "9,0,0,9,1.5\n9,1,2,9,-4\n", cleanText, format.Fields("B", "C", "E")),
	textWith("saved.csv", "4.006381333931E+12,0,1\nx,0,1\n", `[2 1] [1 1] rows ["4.006381333931E+12" "x"]`),
	textWith("inch.tsv", "\"Al\tb\t1\nc\"\tb\t3\n", `[2 1] [1 3] rows ["\"Al" "c\""] columns ["b"]`, format.Quoting("none")),
	textWith("sorted.csv", "0,0,1,7,7\n0,1,2,7,7\n0,2,3,7,7\n1,0,4,7,7\n1,1,5,7,7\n1,2,6,7,7\n", "[2 3] [1 2 3 4 5 6]"),
	textWith("timed.csv", "1,0,4,1700000000.5,7\n0,1,5,1700000001.5,7\n", "[2 2] [0 5 4 0]"),
	textWith("timed.csv", "0,0,1,20240131\n0,0,2,20240130\n", "[1 1] [3]"),
	textWith("log.csv", "0,0,1,1\n1,0,1,2\n0,0,1,3\n1,0,1,4\n0,0,1,5\n", "[2 1] [3 2]"),
	textWith("named.csv", "ann,0,4,1,2\nann,1,5,1,2\n", `[1 2] [4 5] rows ["ann"]`),
	textWith("ended.csv", "0,0,1,,\n0,0,2,,\n", "[1 1] [3]"),
	textWith("four.csv", "1,0,1,90\n0,1,2,80\n1,1,3,70\n0,0,4,60\n", "[2 2] [4 2 1 3]"),
	textWith("amount.csv", "user,item,h_index\n0,0,5\n", "[1 1] [5]"),
	textWith("amount.csv", "user,item,index\n0,0,0.5\n", "[1 1] [0.5]"),
	textWith("amount.csv", "user,item,visits_per_year,order_no\n0,0,5,9\n", "[1 1] [5]"),
	textWith("visits.csv", "user,item,time\n0,0,1700000000123456\n", "[1 1] [1]"),
	textWith("titled.csv", "2024,Report\nuser,item\n0,1\n", "[1 2] [0 1]"),
	textWith("words.csv", "a,b\nc,b\n7,b\n", `[3 1] [1 1 1] rows ["a" "c" "7"] columns ["b"]`),
	textWith("words.csv", "a,b\ni,word\n", `[2 2] [1 0 0 1] rows ["a" "i"] columns ["b" "word"]`),
	textWith("unlabelled.svm", " 2:1 1:3\n", "[1 2] [3 1] labels [[]]"),
	textWith("belied.svm", "# Column indices are one-based\n1 0:5\n", "[1 1] [5] labels [[1]]"),
	textWith("void.jsonl", `{"vector": {}}`+"\n"+`{"vector": {"t": {"indices": [0], "values": [5]}}}`+"\n"+`{"vector": {}}`, "[3 1] [0 5 0]"),
	textWith("dense.csv", "1.5,0,0\n0,0,-4\n", cleanText, format.Dense()),
	textWith("dense.csv", "Title,,,\n,a,b,c\nx,1.5,0,0\ny,0,0,-4\n", cleanText+` rows ["x" "y"] columns ["a" "b" "c"]`),
	textWith("dense.csv", ",0,1\n0,1,2\n", `[1 2] [1 2] rows ["0"] columns ["0" "1"]`),
	textWith("dense.csv", "node;1;2\n1;0,5;2\n", `[1 2] [0.5 2] rows ["1"] columns ["1" "2"]`, format.Dense()),
	textWith("dense.tsv", "a\tb\nx\t1\t2\n", `[1 2] [1 2] rows ["x"] columns ["a" "b"]`, format.Dense()),
	textWith("dense.csv", "a,b\n1,2\n", `[1 2] [1 2] columns ["a" "b"]`, format.Dense()),

	textWith("cycle.csv", "a,b\nb,c\nc,a\n", `[3 3] [0 1 0 0 0 1 1 0 0] rows ["a" "b" "c"] columns ["a" "b" "c"]`, format.Graph()),
	textWith("late.edges", "07 1\n1 2\n2 x\n", `[4 4] [0 1 0 0 0 0 1 0 0 0 0 1 0 0 0 0] rows ["07" "1" "2" "x"] columns ["07" "1" "2" "x"]`),
	textWith("snap.txt", strings.Repeat("# Nodes: 2, Edges: 1\n", 70)+"#From\tTo\n0\t1\n", "[2 2] [0 1 0 0]", format.Graph()),
	textWith("snap.edges", "# Undirected graph\n0\t1\n", "[2 2] [0 1 1 0]"),
	textWith("konect.edges", "% sym positive\n% 1 2 2\n1\t2 5 1700000000 \n", "[2 2] [0 5 5 0]"),
	textWith("konect.edges", "% bip unweighted\n1 1\n1 2\n", "[3 3] [0 1 1 1 0 0 1 0 0]"),
	textWith("networkx.edges", "a b {'c': \"it's, x\", 'weight': np.float64(2.5)}\nb a {}\n", `[2 2] [0 2.5 1 0] rows ["a" "b"] columns ["a" "b"]`),
	textWith("remark.edges", "0 1 # one, two\n1 0\n", "[2 2] [0 1 1 0]"),
	textWith("towns.edges", "New York\tSan Jose\n", `[2 2] [0 1 0 0] rows ["New York" "San Jose"] columns ["New York" "San Jose"]`),
	textWith("tags.edges", "from,to\n#a,#b\n", `[2 2] [0 1 0 0] rows ["#a" "#b"] columns ["#a" "#b"]`),
	textWith("both.txt", "0 1 2\n1 0 2\n1 1 3\n0 2 4\n", "[3 3] [0 2 4 2 3 0 4 0 0]", format.Undirected()),
	textWith("more.edges", "0 1\n", "[3 3] [0 1 0 0 0 0 0 0 0]", format.Columns(3)),

	textWith("index.jsonl", `{"id":0,"indices":[0],"values":[1.5]}`+"\n\n"+
		`{ "x": [{"id": "]"}], "vector": {"values": [ -4 ], "indices": [2]}, "id": 1 }`, cleanText),
	textWith("pinecone.jsonl", `{"values": [9, 9], "sparse_values": {"indices": [1], "values": [5]}}`, "[1 2] [0 5]"),
	textWith("qdrant.jsonl", `{"vector": {"dense": [9], "text": {"indices": [1], "values": [5]}}}`, "[1 2] [0 5]"),
	textWith("picked.jsonl", `{"vector": {"a": {}, "b": {"indices": [1], "values": [5]}}}`, "[1 2] [0 5]", format.TensorName("b")),
	textWith("milvus.jsonl", `{"vector": [9], "sparse_vector": {"1": 5}}`, "[1 2] [0 5]"),
	textWith("brackets.jsonl", `{"vector": {"[CLS]": 1, "7": 5}, "sparse": {}}`, `[1 2] [1 5] columns ["[CLS]" "7"]`),
	textWith("pair.jsonl", `{"vector":{"\ud83d\ude00\uFFFD\\ud83d":1}}`, "[1 1] [1] columns [\"😀\ufffd\\\\ud83d\"]"),
	textWith("token.jsonl", `{"id":"a","vector":{"\u00e9":1,"indices":2}}`+"\n"+`{"id":7,"vector":{"é":3}}`,
		`[2 2] [1 2 3 0] rows ["a" "7"] columns ["é" "indices"]`),
}

// ambiguousTexts are read, with notes. Each pattern is for the shape and the notes.
var ambiguousTexts = []textCase{
	textWith("plain.csv", "user,item,rating,time\n3,4,1,9\n", `^\[4 5] \[]$`),
	textWith("base.svm", "1 2:1\n", `^\[1 2] .*from 1, since no 0.*IndexBase\(0\)`),
	textWith("cut.mtx", mmReal+"1 1 1\n1 1 2.", "cut short"),
	textWith("whole.mtx", mmClean, `\[]$`),
	textWith("cut.svm", "1 0:1\n1 1:2", "cut short"),
	textWith("cut.smtx", "1, 20, 1\n0 1\n1", "cut short"),
	textWith("pairs.svm", "1:0.5 2:1\n", "label:weight"),
	textWith("cut.tns", "1 1 2", "cut short"),
	textWith("cost.svm", "1 cost:2 1:1\n", "costs are left out"),
	textWith("pivot.csv", ",a,b\nx,1,2\nGrand Total,1,2\n", `"Grand Total" is read as a part`),
	textWith("base.tns", "0 2 1\n", `^\[1 3] .*from 0, since a 0`),
	textWith("rivals.csv", "user,item,score,count\na,b,1,2\n", `values are taken from "count", not from "score".*Fields`),
	textWith("padded.csv", "007,0,1\n", `^\[8 1] .*"007".*IDs`),
	textWith("large.csv", "0,900000000000,1\n", `makes 900000000001 columns.*IDs`),
	textWith("joined.csv", "user,item\na,b\nuser,item\nc,d\n", `^\[2 2] .*again on line 3`),
	textWith("marks.csv", "\ufeffuser,item\n1,2\n\ufeffuser,item\n1,3\n", `^\[2 4] .*again on line 3`),
	textWith("stray.tsv", "\"Al\tb\t1\nc\"\td\t3\n", `^\[1 1] .*several rows`, format.Quoting("csv")),
	textWith("cycle.csv", "a,b\nb,c\nc,a\n", `edge list.*format.Graph`),
	textWith("path.csv", "source,target\n0,1\n", `edge list.*format.Graph`),
	textWith("path.tsv", "0 1 5\n", `edge list.*format.Graph`),
	textWith("vector.csv", "load\n6\n", `^\[1] .*"load", is taken for a header`),
	textWith("total.csv", "0,0,1\nTotal,0,1\n", `names, since "Total" on line 2`),
}

var brokenTexts = []textCase{
	textWith("empty.mtx", "", "empty"),
	textWith("banner.mtx", mmBanner+"text general\n1 1 0\n", `line 1: .*"text"`),
	textWith("few.mtx", mmReal+"9 9 3000000000\n1 1 7\n", "after 1 of the 3000000000"),
	textWith("many.mtx", mmReal+"9 9 1\n1 1 7\n%\n2 2 2\n", "line 5: .*more entries"),
	textWith("range.mtx", mmReal+"30 20 1\r\n1 21 9\r\n", "line 3: the column 21"),
	textWith("zero.mtx", mmReal+"2 2 1\n0 1 9\n", `IndexBase\(0\)`),
	textWith("comma.mtx", mmReal+"1 1 1\n1 1 1,5\n", `"1,5" is not a number`),
	textWith("joined.mtx", mmReal+"2 2 1\n1 1-5\n", "line 3: expected a row"),
	textWith("huge.mtx", mmReal+"1 1 1\n1 1 1e310\n", "out of range for float64"),
	textWith("part.mtx", mmBanner+"integer general\n1 1 1\n1 1 2.75\n", `"2.75" is not a whole.*DType`),
	textWith("both.mtx", mmBanner+"real symmetric\n2 2 2\n1 2 5\n2 1 5\n", `symmetric.*\(2, 1\) and \(1, 2\)`),
	textWith("oblong.mtx", mmBanner+"real symmetric\n3 2 0\n", "must be square"),
	textWith("least.mtx", mmBanner+"integer skew-symmetric\n2 2 1\n2 1 -9223372036854775808\n", "negative of"),
	textWith("label.svm", "1 1:1\nspam 2:1\n", `line 2: the label "spam"`),
	textWith("bare.svm", "1 4 5:1\n", `index:value, but found "4"`),
	textWith("cut.svm", "1 4:", `the value ""`),
	textWith("zero.svm", "1 0:1\n", "IndexBase", format.IndexBase(1)),
	textWith("weights.svm", "1:0.5 1:1.5\n0:2 3:4\n", `label:weight.*LabelWeights\(true\)`),
	textWith("weights.svm", "-1:0.5 1:1.5\n", `line 1: .*LabelWeights\(true\)`),
	textWith("weights.svm", "1:0.5 1:1.5\n0 3:4\n", "label:weight"),
	textWith("weights.svm", "1:0.5 qid:1 2:1.5\n", "label:weight"),
	textWith("grid.csv", "1,2,3,4\n5,6,7,8\n9,1,2,3\n4,5,6,7\n", "4 fields"),
	textWith("grid.csv", "x,1.5,0,2\ny,0,3,0\n", "4 fields"),
	textWith("grid.csv", ",the,from,to,data\nx,1,0,0,2\ny,0,0,0,1\n", "5 fields.*Dense"),
	textWith("few.tns", "3 2\n1 1 1\n1 1 1 5\n", "promises 2 entries"),
	textWith("beyond.tns", "2\n1 1\n1 2 5\n", `shape \[1 2]`),
	textWith("ones.mtx", mmBanner+"pattern general\n1 1 1\n1 1 2\n", "line 3: .*pattern"),
	textWith("cut.hb", hbClean[:len(hbClean)-17], "after 0 of the 2 values"),
	textWith("short.hb", hbClean[:len(hbClean)-9], "line 7: expected 2 values"),
	textWith("fall.hb", strings.Replace(hbClean, "1223", "1323", 1), "line 5: the pointer 2"),
	textWith("row.hb", strings.Replace(hbClean, "\n12\n", "\n13\n", 1), "line 6: the row 3"),
	textWith("format.hb", strings.Replace(hbClean, "4I1", "4A1", 1), "line 4: .*Fortran"),
	textWith("two.jsonl", `{"vector": {"a": {"indices": []}, "b": {}}}`, `TensorName: "a", "b"`),
	textWith("ragged.tns", "1 1 1 1\n2 2 5\n", "line 2: expected 4 numbers"),
	textWith("deep.tns", strings.Repeat("1 ", 66), "limit is 64"),
	textWith("fall.smtx", "2, 3, 2\n0 3 2\n0 1\n", "line 2: .*fall"),
	textWith("cut.smtx", "1, 3, 2\n0 2\n0", "line 3: there are 1 columns"),
	textWith("zero.smtx", "1, 3, 1\n0 1\n0", `line 3: .*IndexBase\(0\)`, format.IndexBase(1)),
	textWith("unmarked.csv", inUTF16("a,b,1\n")[2:], `zero byte.*Encoding\("utf-16le"\)`),
	textWith("spaces.csv", "100 200\n300 400\n", "line 1: .*Delimiter"),
	textWith("gap.csv", "load\nn/a\n6\n", `line 2: "n/a" is not a number`),
	textWith("gap.csv", "load\n6\n#N/A\n", `line 3: "#N/A" is not a number`),
	textWith("doubt.tsv", "0\t0\t1,234\n", `line 1: .*"1,234".*DecimalMark`),
	textWith("doubt.csv", "0;0;1,5\n0;1;1.234\n", `line 2: .*"1.234".*DecimalMark`),
	textWith("mixed.csv", "0;0;1,5\n0;1;2.5\n", "line 2: .*another decimal mark"),
	textWith("split.csv", "row,col,value\n0,0,1,5\n", "line 2: .*more than the 3 cells"),
	textWith("missing.csv", "a,b,1\nc,d,\n", "line 2: the value is empty"),
	textWith("first.csv", "0,0,N/A\n1,1,2\n", `line 1: the value "N/A"`),
	textWith("which.csv", "user,item,a,b\nx,y,1,2\n", "Fields"),
	textWith("open.csv", "0,0,1\n\"a,0,1\n0,0,1\n", "line 2: .*never closed"),
	textWith("latin.csv", "caf\xe9,0,1\n", "line 1: .*Encoding"),
	textWith("grid.csv", ",a,b,c\n0,1,0,2\n1,0,3,0\n", "line 1: .*Fields.*Dense"),
	textWith("grid.csv", "0,1,0,0,1\n1,0,1,0,0\n", `5 fields.*Dense.*Fields\("A", "B", "C"\)`),
	textWith("grid.csv", "0,0,1,0\n0,0,0,1\n", "4 fields"),
	textWith("grid.csv", "0.5,1.5\n2.5,-1\n", "2 fields"),
	textWith("grid.csv", "node,1,2,3\n1,0,1,0\n2,1,0,0\n", "4 fields"),
	textWith("grid.csv", "1,2\n3\n", "line 2: .*1 cells", format.Dense()),
	textWith("times.edges", "0 1 1700000000\n1 0 1700000001\n", `like a time.*Fields\("A", "B"\)`),
	textWith("matrix.edges", mmClean, "Matrix Market"),
	textWith("rounded.csv", "user,item\nann,x\nann,4.00638E+12\n", `line 3: .*"4.00638E\+12" has been rounded`),
	textWith("stray.tsv", "\"Al\tb\t1\nc\"\td\t3\n", `line 1: .*quote.*Quoting\("none"\)`),
	textWith("half.jsonl", `{"vector":{"\ud83d":1,"\ud83e":2}}`, "line 1: .*half of a surrogate pair"),
	textWith("cut.jsonl", `{"id":"\ufffd\udce9","vector":{}}`, "line 1: .*half of a surrogate pair"),
	textWith("count.jsonl", `{"indices":[1,2],"values":[1]}`, "2 indices but 1 values"),
	textWith("cut.jsonl", `{"vector":{}}`+"\n"+`{"vector":{"a":`, "line 2: .*not JSON"),
	textWith("kinds.jsonl", `{"vector":{"a":1}}`+"\n"+`{"indices":[],"values":[]}`, "line 2: .*some by token"),
	textWith("deep.jsonl", `{"a":`+strings.Repeat("[", 10_001), "depth"),
}

func decodeText(t *testing.T, name, text string, opts ...lacuna.Option) (*format.File, error) {
	return format.Decode(t.Context(), strings.NewReader(text), name, opts...)
}

// showText prints a file's shape, all of its values and its lists.
func showText(t *testing.T, f *format.File) string {
	t.Helper()
	d, err := format.ToDense[complex128](t.Context(), f)
	if err != nil {
		t.Fatal(err)
	}
	text := fmt.Sprint(d.Shape(), " ", d.Data())
	text = regexp.MustCompile(`\(([^()]*)[+-]0i\)`).ReplaceAllString(text, "$1")
	for _, list := range []struct {
		verb  string
		items any
	}{{" rows %q", f.RowNames}, {" columns %q", f.ColumnNames}, {" labels %v", f.Labels}, {" queries %v", f.QueryIDs}} {
		if !reflect.ValueOf(list.items).IsNil() {
			text += fmt.Sprintf(list.verb, list.items)
		}
	}
	return text
}

func TestTextIsRead(t *testing.T) {
	for _, c := range soundTexts {
		if f, err := decodeText(t, c.name, c.text, c.opts...); err != nil {
			t.Errorf("%v", err)
		} else if got := showText(t, f); got != c.want {
			t.Errorf("%s reads as %s, want %s", c.name, got, c.want)
		}
	}
}

func TestBrokenTextIsRefused(t *testing.T) {
	for _, c := range brokenTexts {
		_, err := decodeText(t, c.name, c.text, c.opts...)
		if !errors.Is(err, lacuna.ErrMalformed) || !regexp.MustCompile(c.want).MatchString(err.Error()) {
			t.Errorf("%s gives %v, want %s", c.name, err, c.want)
		}
	}
}

func TestAmbiguitiesAreNoted(t *testing.T) {
	for _, c := range ambiguousTexts {
		f, err := decodeText(t, c.name, c.text, c.opts...)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(f.Tensor.Shape(), " ", f.Notes); !regexp.MustCompile(c.want).MatchString(got) {
			t.Errorf("%s gives %s, want %s", c.name, got, c.want)
		}
	}
}

func TestLinesAreRead(t *testing.T) {
	names, err := format.ReadStrings(t.Context(), putFile(t, "names.txt", "\ufeffZoë \r\n \t\r\n a,\"b\""))
	if want := []string{"Zoë", "", ` a,"b"`}; err != nil || !reflect.DeepEqual(names.Texts, want) {
		t.Errorf("got %+v, %v; want %q", names, err, want)
	}
	_, err = format.ReadStrings(t.Context(), putFile(t, "names.txt", "a\ncaf\xe9\n"))
	wantFailure(t, err, lacuna.ErrMalformed, "names.txt: line 2", "format.Encoding")
}

func TestAssumedBaseReplacesOnlyTheGuess(t *testing.T) {
	for content, want := range map[string]int{"1 1:1\n": 0, "# Column indices are one-based\n1 1:1\n": 1} {
		f, err := format.Decode(t.Context(), strings.NewReader(content), "a.svm", textio.AssumedBaseKey.Set(0))
		if err != nil {
			t.Fatal(err)
		}
		if f.IndexBase() != want || f.Tensor.Shape()[1] != 2-want || f.Notes != nil {
			t.Errorf("%q has base %d, shape %v and notes %q", content, f.IndexBase(), f.Tensor.Shape(), f.Notes)
		}
	}
}
