package text_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/text"
)

const tolerance = 1e-5

// similarities returns those of all pairs, by plain loops.
func similarities(t *testing.T, texts []string, opts ...lacuna.Option) [][]float64 {
	filled := slices.DeleteFunc(slices.Clone(texts), func(s string) bool { return strings.TrimSpace(s) == "" })
	v, _ := fit(t, filled, opts...)
	having := map[int][][2]float64{} // for each column, its rows and their weights
	for at, weight := range must(v.Transform(t.Context(), texts)).All() {
		having[at[1]] = append(having[at[1]], [2]float64{float64(at[0]), weight})
	}
	all := make([][]float64, len(texts))
	for i := range all {
		all[i] = make([]float64, len(texts))
	}
	for _, rows := range having {
		for _, a := range rows {
			for _, b := range rows {
				all[int(a[0])][int(b[0])] += a[1] * b[1]
			}
		}
	}
	return all
}

func TestMatchesAgreeWithBruteForce(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for trial := range 60 {
		texts, k := randomTexts(random, random.IntN(90), 1+trial%6), []int{1, 3, math.MaxInt}[trial%3]
		for i := 0; trial%5 == 0 && i < len(texts); i++ { // Equal columns are merged.
			texts[i] += []string{" logged in from the web", " timed out"}[i%2]
		}
		least, all := random.Float64()*float64(trial%2), similarities(t, texts)
		left := random.IntN(len(texts) + 1)
		for _, self := range []bool{true, false} {
			lists, first, count := must(text.MatchSelf(t.Context(), texts, k, text.MinSimilarity(least))), 0, len(texts)
			if !self {
				lists, first, count = must(text.Match(t.Context(), texts[:left], texts[left:], k,
					text.MinSimilarity(least))), left, left
			}
			if len(lists) != count {
				t.Fatalf("there are %d lists, want %d", len(lists), count)
			}
			for i, got := range lists {
				var want []text.Hit
				for j, s := range all[i][first:] {
					if s > 0 && s >= least && first+j != i {
						want = append(want, text.Hit{Row: j, Similarity: float32(s)})
					}
				}
				slices.SortStableFunc(want, func(a, b text.Hit) int { return cmp.Compare(b.Similarity, a.Similarity) })
				agree := func(a, b text.Hit) bool {
					return math.Abs(float64(a.Similarity-b.Similarity)) < tolerance && first+a.Row != i &&
						math.Abs(float64(a.Similarity)-all[i][first+a.Row]) < tolerance &&
						(a.Row == b.Row || a.Similarity < 1) // Others may tie only up to rounding.
				}
				if want = want[:min(k, len(want))]; !slices.EqualFunc(got, want, agree) {
					t.Fatalf("trial %d, row %d: got %v, want %v", trial, i, got, want)
				}
			}
		}
	}
}

func TestGroupsAgreeWithBruteForce(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for trial := range 12 {
		texts := randomTexts(random, []int{0, 40, 700}[trial%3], 9)
		checkGroups(t, texts, []float64{0, 0.2137, 0.4519, 0.8011}[trial%4])
	}
}

// Chains of crowds, beside loners, take several batches, floods and indexes.
func TestGroupsFollowChainsOutOfLargeCrowds(t *testing.T) {
	var texts []string
	for i := range 2400 {
		crowd := i % 300 // Most are small, and linked to the next but for every seventh.
		if i%3 == 0 {
			crowd = i % 12 * 25
		}
		texts = append(texts, fmt.Sprintf("a%d a%d own%d", crowd+crowd/7, crowd+crowd/7+1, i))
	}
	rand.New(rand.NewPCG(6, 6)).Shuffle(len(texts), func(i, j int) { texts[i], texts[j] = texts[j], texts[i] })
	for _, threshold := range []float64{0.1013, 0.3017} {
		checkGroups(t, texts, threshold, text.Words(1, 1))
	}
}

func checkGroups(t *testing.T, texts []string, threshold float64, opts ...lacuna.Option) {
	t.Helper()
	all, centres := similarities(t, texts, opts...), must(text.Groups(t.Context(), texts, threshold, opts...))
	seen := make([]bool, len(texts))
	for first := range texts {
		if seen[first] {
			continue
		}
		group := []int{first}
		seen[first] = true
		for next := 0; next < len(group); next++ {
			for j, s := range all[group[next]] {
				if s > 0 && s >= threshold && !seen[j] {
					group, seen[j] = append(group, j), true
				}
			}
		}
		total := func(i int) (sum float64) {
			for _, j := range group {
				sum += all[i][j]
			}
			return sum
		}
		centre := centres[first]
		for _, i := range group {
			if centres[i] != centre || !slices.Contains(group, centre) || total(i) > total(centre)*(1+tolerance) {
				t.Fatalf("threshold %v: row %d has the centre %d, and row %d of its group %d",
					threshold, i, centres[i], first, centre)
			}
		}
	}
}

func TestRepeatsNeedNoPairs(t *testing.T) {
	texts := slices.Repeat([]string{"Acme Ltd", "ACME  LTD"}, 25_000)
	limit := lacuna.MemoryLimit(8 << 20)
	lists := must(text.MatchSelf(t.Context(), texts, 2, limit))
	for row, want := range map[int][]text.Hit{0: {{1, 1}, {2, 1}}, 1: {{0, 1}, {2, 1}}, 49_999: {{0, 1}, {1, 1}}} {
		if !slices.Equal(lists[row], want) {
			t.Errorf("row %d: got %v, want %v", row, lists[row], want)
		}
	}
	if centres := must(text.Groups(t.Context(), texts, 1, limit)); slices.Max(centres) != 0 {
		t.Errorf("a repeat has the centre %d, want 0", slices.Max(centres))
	}
}

func TestRepeatsAreNotCutAgain(t *testing.T) {
	texts := slices.Repeat([]string{strings.Repeat("Acme Tools Ltd, ", 4) + "Derby", "Acme"}, 10_000)
	// The rows of all the strings would need several megabytes.
	lists, err := text.MatchSelf(t.Context(), texts, 1, lacuna.MemoryLimit(600_000))
	if err != nil || lists[4][0] != (text.Hit{Row: 0, Similarity: 1}) {
		t.Errorf("got the error %v, or a wrong match", err)
	}
}
