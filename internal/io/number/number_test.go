package number

import (
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

// agreeWithStrconv holds Parse, and Scan amid other text, against strconv and math/big.
func agreeWithStrconv(t *testing.T, text string) {
	t.Helper()
	if strings.ContainsAny(text, "dDxX_nN") {
		return
	}
	want, wantErr := strconv.ParseFloat(text, 64)
	got, err := Parse[float64]([]byte(text))
	if (err != nil) != (wantErr != nil) || err == nil && math.Float64bits(got) != math.Float64bits(want) {
		t.Fatalf("%q as float64 is %v, %v; want %v, %v", text, got, err, want, wantErr)
	}
	line := []byte("7 " + text + strings.Repeat(" 12345", 20))
	if got, end := Scan[float64](line, 2); end == 2+len(text) && end > 2 && (got != want || wantErr != nil) {
		t.Fatalf("%q scans as %v; want %v, %v", text, got, want, wantErr)
	}
	integer, err := Parse[int64]([]byte(text))
	if wantErr == nil && math.Abs(want) > 1e-30 {
		exact, ok := new(big.Rat).SetString(text)
		if fits := ok && exact.IsInt() && exact.Num().IsInt64(); fits != (err == nil) ||
			fits && integer != exact.Num().Int64() {
			t.Fatalf("%q as int64 is %v, %v", text, integer, err)
		}
	}
	want, wantErr = strconv.ParseFloat(text, 32)
	narrow, err := Parse[float32]([]byte(text))
	if (err != nil) != (wantErr != nil) || err == nil && math.Float64bits(float64(narrow)) != math.Float64bits(want) {
		t.Fatalf("%q as float32 is %v, %v; want %v, %v", text, narrow, err, want, wantErr)
	}
}

func writesShortest(t *testing.T, value float64) {
	t.Helper()
	digits := func(text string) string {
		text, _, _ = strings.Cut(text, "e")
		return strings.Trim(strings.Replace(text, ".", "", 1), "-0")
	}
	for _, size := range []int{64, 32} {
		text := string(Append([]byte("x"), value)[1:])
		if size == 32 {
			text, value = string(Append(nil, float32(value))), float64(float32(value))
		}
		back, err := strconv.ParseFloat(text, size)
		if err != nil || len(text) > MaxLength || math.Float64bits(back) != math.Float64bits(value) && !math.IsNaN(value) {
			t.Fatalf("float%d %v is written as %q", size, value, text)
		}
		want := strconv.FormatFloat(value, 'e', -1, size)
		if strings.ContainsAny(text, ".e") && len(digits(text)) > len(digits(want)) {
			t.Fatalf("float%d %s is written as %q", size, want, text)
		}
	}
}

var edges = []string{
	"", "-", "+", ".", "-.", "e5", "1e", "1e+", "0", "-0", "-0.0", "5.", "-.5", "+1.5", "1E-1", "1.5.2", "1,5", "--1",
	"9007199254740993", "9007199254740992.5", "16777217", "1e23", "8.5e22", "4.9e-324", "2.4e-324", "1e-400",
	"2.2250738585072011e-308", "1.7976931348623157e308", "1.7976931348623159e308", "3.4028235e38", "3.4028236e38",
	"9223372036854775807", "9223372036854775808", "-9223372036854775808", "18446744073709551616", "0e99999999",
	"0.00000000000000000000000000000000000001", "00000000000000000000000000000000000000012", "1e0000000001",
	"0.000123456789012345678", "1.00000000000000000000000000000000", "123456789012345678901234567890e-20",
	"1.00000005960464477539062500001", "12345678", "1234567812345678.", "99999999999999999999",
}

func TestAgreesWithStrconv(t *testing.T) {
	for _, text := range edges {
		agreeWithStrconv(t, text)
	}
	for e := -1074; e < 1024; e++ {
		value := math.Ldexp(1, e)
		writesShortest(t, value)
		writesShortest(t, math.Nextafter(value, 0))
		agreeWithStrconv(t, strconv.FormatFloat(value, 'e', -1, 64))
	}
	for e := minPower; e <= maxPower; e++ {
		if p := powers[e-minPower]; p.high>>63 == 0 || p.low == 0 && (e < 0 || e > 27) {
			t.Fatalf("the high word of 10^%d is not its leading bits, cut off", e)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		for _, value := range []float64{
			math.Float64frombits(random.Uint64()),
			random.NormFloat64() * math.Pow10(random.IntN(44)-22),
			float64(random.Int64()>>random.IntN(63)) / math.Pow10(random.IntN(6)),
		} {
			writesShortest(t, value)
			agreeWithStrconv(t, strconv.FormatFloat(value, "efg"[random.IntN(3)], random.IntN(22)-1, 64))
		}
		// Halfway between two floats, and just beside.
		tie := (random.Uint64()>>10 | 1<<53 | 1) << random.IntN(10)
		agreeWithStrconv(t, strconv.FormatUint(tie+random.Uint64N(3)-1, 10))
	}
}

func TestIntegersRoundTrip(t *testing.T) {
	values := []int64{math.MinInt64, math.MaxInt64}
	for _, ten := range tens[:19] {
		values = append(values, int64(ten), int64(ten)-1, -int64(ten), int64(ten)+7)
	}
	for _, value := range values {
		want := strconv.FormatInt(value, 10)
		if got := string(Append(nil, value)); got != want {
			t.Errorf("%s is written as %s", want, got)
		}
		if value < 0 || value >= 1e18 {
			continue
		}
		if got := string(AppendIndex(make([]byte, 0, 9), int(value))); got != want {
			t.Errorf("index %s is written as %s", want, got)
		}
		for _, tail := range []string{"", ":12345678"} {
			if got, end := ScanIndex([]byte(" "+want+tail), 1); got != int(value) || end != 1+len(want) {
				t.Errorf("index %s is read as %d, up to %d", want, got, end)
			}
		}
	}
}

func TestNotations(t *testing.T) {
	for text, want := range map[string]float64{"1.5D+02": 150, "-Infinity": math.Inf(-1), "+inf": math.Inf(1)} {
		if got, err := Parse[float64]([]byte(text)); got != want || err != nil {
			t.Errorf("%q is %v, %v", text, got, err)
		}
	}
	if got, _ := Parse[float32]([]byte("-nan")); !math.IsNaN(float64(got)) {
		t.Errorf("-nan is %v", got)
	}
	for text, want := range map[string]error{
		"0x10": ErrSyntax, "1_0": ErrSyntax, "2.75": ErrFraction, "nan": ErrFraction, "1e-400": ErrFraction,
		"2147483648": ErrRange, "-2147483648": nil, "1e+05": nil,
	} {
		if _, err := Parse[int32]([]byte(text)); !errors.Is(err, want) {
			t.Errorf("%q as int32 gives %v, want %v", text, err, want)
		}
	}
	for value, want := range map[float64]string{
		0.1: "0.1", -12.5: "-12.5", 1e-4: "0.0001", 1.5e-5: "1.5e-5", 1e15: "1e15", 1e6: "1000000", 5e-324: "5e-324",
	} {
		if got := string(Append(nil, value)); got != want {
			t.Errorf("%v is written as %s, want %s", value, got, want)
		}
	}
}

func FuzzNumber(f *testing.F) {
	for i, text := range edges {
		f.Add(text, uint64(i)*0x0912345678abcdef)
	}
	f.Fuzz(func(t *testing.T, text string, bits uint64) {
		agreeWithStrconv(t, text)
		writesShortest(t, math.Float64frombits(bits))
		writesShortest(t, float64(math.Float32frombits(uint32(bits))))
	})
}
