package link_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/testkit/people"
	"github.com/lacuna-sparse/lacuna/link"
)

func must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

// table takes a header and rows, with bars between the cells.
func table(lines ...string) (t link.Table) {
	t.Columns = strings.Split(lines[0], "|")
	for _, line := range lines[1:] {
		t.Rows = append(t.Rows, strings.Split(line, "|"))
	}
	return t
}

func ofPeople(rows [][]string) link.Table { return link.Table{Columns: people.Columns, Rows: rows} }

var onPeople = link.On(people.Columns...)

func rowsOf(pairs []link.Pair) string {
	var words []string
	for _, p := range pairs {
		words = append(words, fmt.Sprint(p.Left, "-", p.Right))
	}
	return strings.Join(words, " ")
}

func TestSmallTables(t *testing.T) {
	for _, c := range []struct{ header, left, right, want string }{
		{"name", "Alice Smith;Robert Jones", "Robert Jnoes;Alice Smyth", "0-1 1-0"},
		{"name", "Alice Smith;Robert Jones", "Carol White;David Brown", ""},
		{"name", "Alice Smith;Robert Jones", "Henry Smith;Robert Jones", "1-1"},
		{"name", "Acme Corp", "ACME Corp.", "0-0"},
		{"name", "Acme Corp", "Zenith Ltd", ""},
		{"name", "Smith, John;Doe, Jane", "Jane Doe;John Smith", "0-1 1-0"},
		{"name", "张伟;王芳", "王芳;李娜", "1-0"},
		{"name", "X;Y", "Y;Z", "1-0"},
		{"name", "Bose AM-53BK;Bose AM-63BK", "Bose speaker AM63BK;Bose speaker AM53BK", "0-1 1-0"},
		{"name|town", "Alice Smith|Leeds;Robert Jones|Leeds", "Carol White|Leeds;Robert Jones|Leeds", "1-1"},
		{"name|town", "Alice Smith|;|York", "Alice Smith|Leeds;Carol White|", "0-0"},
		{"a|b|c", "Alice|Smith|Leeds;Bob|Jones|York", "Jones|Bob|York;|Alice Smith|Leeds", "0-1 1-0"},
		{"name|town|phone", "Alice Smith|Leeds|555 0101;Bob Jones|York|555 7788", "Alice Smith|Leeds|727 8989;Carol White|Bath|313 2244", "0-0"},
		{"name|town|phone", "Alice Smith|Leeds|555 0101;Bob Jones|York|555 7788", "Alice Smith|Hull|555 0101;Carol White|York|313 2244", "0-0"},
		{"name|town|land", "Alice Smith|Leeds|UK;Bob Jones|York|UK", "Henry Ford|Leeds|UK;Carol White|Bath|UK", ""},
		{"name|phone", "Alice Smith|N/A;Bob Jones|NULL", "Alice Smith|555 0101;Carol White|NULL", "0-0"},
		{"name", "Na;Null", "Null;Na", "0-1 1-0"},
		{"name|town", "Alice Smith;Robert Jones|York", "Alice Smith|Leeds|extra", "0-0"},
	} {
		left, right := table(strings.Split(c.header+";"+c.left, ";")...), table(strings.Split(c.header+";"+c.right, ";")...)
		for _, opts := range [][]lacuna.Option{nil, {link.OneToOne()}} {
			if found := must(link.Tables(t.Context(), left, right, link.On(left.Columns...), opts...)); rowsOf(found.Pairs) != c.want {
				t.Errorf("%q and %q: got %v above %v, want %q", c.left, c.right, found.Pairs, found.Threshold, c.want)
			}
		}
	}
}

func TestSpellingsThatAreEqual(t *testing.T) {
	for _, spellings := range [][2]string{
		{"AM-53BK", "am53bk"}, {"(310) 246 1501", "310/246-1501"}, {"Łódź", "LODZ"}, {"van Dyke", "Vandyke"},
		{"Œuvre d’art", "oeuvre d'art"}, {"Hand\u00adschuh", "Handschuh"}, {"Straße", "STRASSE"}, {"ＡＢ１２", "ab 12"},
		{"٠١٢ ۳۴ ५६৭ 𝟖𝟡", "0123456789"}, {"1999.0", "1999"}, {"$5.00", "5"}, {"1.000", "1000"}, {"USB 2.0", "usb20"},
		{"02134", "2134.0"}, {"(020) 7946", "207946"}, {"000", "0"},
	} {
		found := must(link.Tables(t.Context(), table("a", spellings[0]), table("a", spellings[1]), link.On("a")))
		if len(found.Pairs) != 1 || found.Pairs[0].Score != 1 || found.Pairs[0].Similarities[0] != 1 {
			t.Errorf("%q: got %v", spellings, found.Pairs)
		}
	}
}

func TestMissingValueCountsNeitherWay(t *testing.T) {
	score := func(phone string, on ...string) link.Pair {
		left, right := table("name|phone", "Alice Smith|555 0101"), table("name|phone", "Alice Smyth|"+phone)
		return must(link.Tables(t.Context(), left, right, link.On(on...), link.Threshold(0))).Pairs[0]
	}
	same, absent, other := score("5550101", "name", "phone"), score(" - ", "name", "phone"), score("7278989", "name", "phone")
	if !(same.Score > absent.Score && absent.Score > other.Score) || absent.Score != score("", "name").Score ||
		!math.IsNaN(float64(absent.Similarities[1])) {
		t.Errorf("got %v with the same phone, %v with none and %v with another", same, absent, other)
	}
}

func TestWeightDecidesBetweenFields(t *testing.T) {
	left, right := table("a|b", "heron|granite"), table("a|b", "heron|pumice", "curlew|granite")
	for want, on := range [][]link.Field{{{Left: "a", Weight: 3}, {Left: "b"}}, {{Left: "a"}, {Left: "b", Weight: 3}}} {
		if found := must(link.Tables(t.Context(), left, right, on, link.OneToOne(), link.Threshold(0))); found.Pairs[0].Right != want {
			t.Errorf("%v: got %v", on, found.Pairs)
		}
	}
}

func TestThresholdFollowsTheShareOfPartners(t *testing.T) {
	const n = 1000
	last := 0.0
	for _, c := range []struct{ shared, mostErrors int }{{n, 4}, {n / 2, 20}, {n / 50, 4}, {0, 1}} {
		left, right, truth := people.New(7).Tables(n, c.shared)
		found := must(link.Tables(t.Context(), ofPeople(left), ofPeople(right), onPeople, link.OneToOne()))
		if a := found.Accuracy(truth); a.Found+a.True-2*a.Correct > c.mostErrors || found.Threshold <= last {
			t.Errorf("%d partners: got %+v above %v", c.shared, a, found.Threshold)
		}
		if last = found.Threshold; len(found.UnmatchedLeft) != n-len(found.Pairs) || len(found.UnmatchedRight) != n-len(found.Pairs) {
			t.Errorf("%d pairs leave %d and %d rows", len(found.Pairs), len(found.UnmatchedLeft), len(found.UnmatchedRight))
		}
	}
}

// Two shops describe and price a thing each in its own way, which must not hide its name.
func TestFieldsInWhichMatchesDifferDoNoHarm(t *testing.T) {
	const n = 180
	g, random := people.New(14), rand.New(rand.NewPCG(1, 2))
	left, right, truth := g.Tables(n, n/3)
	shop := func(rows [][]string) link.Table {
		wares := table("name|description|price")
		for _, row := range rows {
			var words []string
			for range 30 {
				words = append(words, g.Person()[1])
			}
			name, price := strings.Join([]string{row[0], row[5], row[6]}, " "), fmt.Sprintf("$%.2f", 500*random.Float64())
			wares.Rows = append(wares.Rows, []string{name, strings.Join(words, " "), price})
		}
		return wares
	}
	a, b := shop(left), shop(right)
	f1 := func(on ...string) float64 {
		return must(link.Tables(t.Context(), a, b, link.On(on...), link.OneToOne())).Accuracy(truth).F1()
	}
	alone := f1("name")
	for _, on := range [][]string{{"name", "description"}, {"name", "price"}, a.Columns} {
		if got := f1(on...); got < alone-0.05 || alone < 0.9 {
			t.Errorf("%v: got F1 %.3f, and %.3f by name alone", on, got, alone)
		}
	}
}

func TestAmountsThatAgreeDecide(t *testing.T) {
	left, right := table("payee|sum", "Acme|120.50", "Acme|37.99"), table("payee|sum", "ACME|37.99", "Acme|864.13", "Acme|120.50")
	if got := rowsOf(must(link.Tables(t.Context(), left, right, link.On("payee", "sum"))).Pairs); got != "0-2 1-0" {
		t.Errorf("got %s", got)
	}
}

func TestGivenThresholdOnlyMovesTheCut(t *testing.T) {
	left, right, _ := people.New(8).Tables(300, 150)
	run := func(opts ...lacuna.Option) *link.Linkage {
		return must(link.Tables(t.Context(), ofPeople(left), ofPeople(right), onPeople, opts...))
	}
	all, some := run(link.Threshold(0)), run(link.Threshold(0.7))
	keep := func(wanted func(score float64) bool) []link.Pair {
		return slices.DeleteFunc(slices.Clone(all.Pairs), func(p link.Pair) bool { return !wanted(float64(p.Score)) })
	}
	if want := keep(func(score float64) bool { return score >= 0.7 }); fmt.Sprint(some.Pairs) != fmt.Sprint(want) || some.Threshold != 0.7 {
		t.Errorf("got %d pairs above %v, want %d", len(some.Pairs), some.Threshold, len(want))
	}
	if want := keep(func(score float64) bool { return 0.6 < score && score < 0.8 }); len(some.Doubtful) != len(want) || len(want) == 0 {
		t.Errorf("got %d doubtful pairs, want %d", len(some.Doubtful), len(want))
	}
	if slices.ContainsFunc(all.Pairs, func(p link.Pair) bool { return !(0 <= p.Score && p.Score <= 1) }) {
		t.Error("a score is not from 0 to 1")
	}
}

func TestThreadsDoNotShow(t *testing.T) {
	left, right, _ := people.New(9).Tables(1100, 600)
	run := func(threads int) string {
		return fmt.Sprint(must(link.Tables(t.Context(), ofPeople(left), ofPeople(right), onPeople, link.OneToOne(), lacuna.Threads(threads))),
			must(link.Groups(t.Context(), ofPeople(slices.Concat(left[:600], right[:600])), onPeople, lacuna.Threads(threads))))
	}
	if run(1) != run(3) {
		t.Error("the results differ")
	}
}

func TestEqualRows(t *testing.T) {
	left, right := table("a", "heron", "Heron", "curlew", "heron"), table("a", "heron", "herron", "HERON")
	if got := rowsOf(must(link.Tables(t.Context(), left, right, link.On("a"), link.OneToOne())).Pairs); got != "0-0 1-2 3-1" {
		t.Errorf("one to one: got %s", got)
	}
	if got := rowsOf(must(link.Tables(t.Context(), left, right, link.On("a"))).Pairs); got != "0-0 0-2 0-1 1-0 1-2 1-1 3-0 3-2 3-1" {
		t.Errorf("got %s", got)
	}
	many := link.Table{Columns: []string{"a"}, Rows: slices.Repeat([][]string{{"heron"}}, 2000)}
	if _, err := link.Tables(t.Context(), many, many, link.On("a"), lacuna.MemoryLimit(1<<24)); !errors.Is(err, lacuna.ErrTooLarge) {
		t.Errorf("four million pairs: got %v", err)
	}
}

func TestManyRowsFindOneMaster(t *testing.T) {
	g := people.New(10)
	var (
		orders, customers [][]string
		truth             [][2]int
	)
	for customer := range 200 {
		customers = append(customers, g.Person())
		for range 100 / (1 + customer) {
			truth, orders = append(truth, [2]int{len(orders), customer}), append(orders, g.Mistyped(customers[customer]))
		}
	}
	if a := must(link.Tables(t.Context(), ofPeople(orders), ofPeople(customers), onPeople)).Accuracy(truth); a.F1() < 0.97 {
		t.Errorf("got %+v", a)
	}
}

func TestBlocks(t *testing.T) {
	left, right := table("name|blood", "Alice Smith|A+", "Bob Jones|0", "Carol White|"), table("name|type", "Alice Smith|A-", "Alice Smyth| a+", "Bob Jones|", "Carol White|")
	found := must(link.Tables(t.Context(), left, right, link.On("name"), link.Block(link.Field{Left: "blood", Right: "type"})))
	if got := rowsOf(found.Pairs); got != "0-1 2-3" {
		t.Errorf("got %s", got)
	}
	groups := must(link.Groups(t.Context(), table("name|year", "heron|1", "heron|2", "heron|01.0"), link.On("name"), link.Block(link.On("year")...)))
	if !slices.Equal(groups.Groups, []int{0, 1, 0}) {
		t.Errorf("got %v", groups.Groups)
	}
}

func TestThingsThatOccurOftenAreOneGroupEach(t *testing.T) {
	g := people.New(11)
	var (
		rows, names [][]string
		truth       [][2]int
	)
	for i := range 300 {
		person, first := g.Person(), len(rows)
		name := person[0] + " " + person[1]
		rows, names = append(rows, person), append(names, []string{name})
		for range 100 / (1 + i*i/2) {
			truth, rows, names = append(truth, [2]int{first, len(rows)}), append(rows, g.Mistyped(person)), append(names, []string{g.Typo(name)})
		}
	}
	for _, c := range []link.Table{ofPeople(rows), {Columns: []string{"name"}, Rows: names}} {
		found := must(link.Groups(t.Context(), c, link.On(c.Columns...)))
		groups := len(slices.Compact(slices.Sorted(slices.Values(found.Groups))))
		if a := found.Accuracy(truth); a.F1() < 0.98 || len(found.Pairs) != len(rows)-groups {
			t.Errorf("%v: got %+v, and %d links in %d groups", c.Columns, a, len(found.Pairs), groups)
		}
	}
}

func TestOneRowDoesNotChainTwoGroups(t *testing.T) {
	g := people.New(12)
	a, b := g.Person(), g.Person()
	for _, noisy := range []bool{false, true} {
		rows := [][]string{slices.Concat(a[:3], make([]string, 1), b[4:])}
		for i := range 60 {
			row := slices.Clone([][]string{a, b}[i%2])
			if noisy {
				row[i%len(row)] = g.Typo(row[i%len(row)])
			}
			rows = append(rows, row)
		}
		groups := must(link.Groups(t.Context(), ofPeople(rows), onPeople, link.Threshold(0.1))).Groups
		for row := 3; row < len(rows); row++ {
			if groups[row] != groups[row-2] || groups[row] == groups[row-1] || groups[0] != groups[1] && groups[0] != groups[2] {
				t.Fatalf("got %v", groups)
			}
		}
	}
}

func TestRowsThatAreAlikeButNotDuplicates(t *testing.T) {
	parts := table("name")
	for i := range 500 {
		parts.Rows = append(parts.Rows, []string{fmt.Sprintf("Hex bolt, zinc plated, no. %d", 1000+i)})
	}
	left, _, _ := people.New(13).Tables(200, 0)
	bare := ofPeople(append(left, nil, nil, []string{3: "York"}, []string{3: "York"}))
	for _, c := range []link.Table{parts, bare} {
		if found := must(link.Groups(t.Context(), c, link.On(c.Columns...))); len(found.Pairs) > 0 {
			t.Errorf("%v: got %d links above %v, such as %v", c.Columns, len(found.Pairs), found.Threshold, found.Pairs[0])
		}
	}
}

func TestAccuracy(t *testing.T) {
	linkage := link.Linkage{Pairs: []link.Pair{{Left: 0, Right: 1}, {Left: 1, Right: 0}}}
	if a := linkage.Accuracy([][2]int{{0, 1}, {0, 1}, {2, 2}, {3, 3}, {4, 4}}); a.Precision() != 0.5 || a.Recall() != 0.25 || a.F1() != 1.0/3 {
		t.Errorf("got %+v", a)
	}
	grouping := link.Grouping{Groups: []int{0, 0, 2, 2, 2}}
	if a := grouping.Accuracy([][2]int{{1, 0}, {1, 7}, {-1, 4}}); a != (link.Accuracy{Found: 4, True: 4, Correct: 1}) {
		t.Errorf("with rows that the table lacks: got %+v", a)
	}
	if a := grouping.Accuracy([][2]int{{1, 0}, {1, 2}}); a != (link.Accuracy{Found: 4, True: 3, Correct: 1}) {
		t.Errorf("got %+v", a)
	}
}

func TestErrorsNameTheirCause(t *testing.T) {
	good, name := table("id| name|town", "1|Alice|York", "2|Bob|Leeds", " 1|Carol|Hull"), link.On("name")
	tables := func(right link.Table, on []link.Field, opts ...lacuna.Option) error {
		_, err := link.Tables(t.Context(), good, right, on, opts...)
		return err
	}
	_, repeated := good.IDs("id")
	_, blank := table("id|name", "|", " |Bob").IDs("id")
	_, alone := link.Groups(t.Context(), good, name, link.Block(link.On("town")...))
	for want, err := range map[string]error{
		`link.Tables: the left table has no column "title"; its columns are "id", "name", "town"`: tables(good, link.On("title")),

		`the right table has more than one column "name"`: tables(table("name|name", "a|b"), name),
		"the right table is empty":                        tables(table("name"), name),
		"the right table has no value":                    tables(table("name", "", "--"), name),
		"1 to 64 fields, not 0":                           tables(good, nil),
		`the weight of "name"`:                            tables(good, []link.Field{{Left: "name", Weight: math.NaN()}}),
		"from 0 to 1, not 80":                             tables(good, name, link.Threshold(80)),
		"the block leaves no candidates":                  tables(table("name|town", "Alice|Bath"), name, link.Block(link.On("town")...)),
		`are equal in "town"`:                             alone,
		`repeats the id "1", in rows 0 and 2`:             repeated,
		"no id in row 1":                                  blank,
	} {
		if !errors.Is(err, lacuna.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := link.Groups(ctx, good, name); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
