package main

import (
	"fmt"
	"strings"

	. "github.com/lacuna-sparse/lacuna/internal/kernel/asmgen/neon"
)

// Both types are computed in float64, eight elements at a time.
const turnVectors = 4

// A vectorUpdate is one loop over slices as long as the first.
type vectorUpdate struct {
	name, doc             string
	slices, scalars, sums string // names, between spaces
	body                  func(turn)
}

var vectorUpdates = []vectorUpdate{
	{"dots", "xy += x·y; yy += y·y", "x y", "", "xy yy", func(t turn) {
		y := t.load("y")
		addProduct(t.named["xy"], t.load("x"), y)
		addProduct(t.named["yy"], y, y)
	}},
	{"combine", "dst = a·x + b·y; squares += dst·dst", "dst x y", "a b", "squares", func(t turn) {
		sum := multiply(t.load("x"), t.named["a"])
		addProduct(sum, t.named["b"], t.load("y"))
		addProduct(t.named["squares"], sum, sum)
		t.store("dst", sum)
	}},
	{"weigh", "dst = d·x", "dst d x", "", "", func(t turn) {
		t.store("dst", multiply(t.load("d"), t.load("x")))
	}},
	{"descend", "r -= alpha·q; rr += r·r; rz += r·d·r", "r q d", "alpha", "rr rz", func(t turn) {
		r := t.load("r")
		takeProduct(r, t.named["alpha"], t.load("q"))
		addProduct(t.named["rr"], r, r)
		addProduct(t.named["rz"], r, multiply(t.load("d"), r))
		t.store("r", r)
	}},
	{"advance", "dst = x + alpha·p; p = d·r + beta·p", "dst x p r d", "alpha beta", "", func(t turn) {
		x, p, z := t.load("x"), t.load("p"), multiply(t.load("d"), t.load("r"))
		addProduct(x, t.named["alpha"], p)
		addProduct(z, t.named["beta"], p)
		t.store("dst", x)
		t.store("p", z)
	}},
	{"project", "hi += vi·w", "w v0 v1 v2 v3", "", "h0 h1 h2 h3", func(t turn) {
		w := t.load("w")
		for _, i := range "0123" {
			Scope(func() { addProduct(t.named["h"+string(i)], t.load("v"+string(i)), w) })
		}
	}},
	{"subtract", "w -= Σ hi·vi", "w v0 v1 v2 v3", "h0 h1 h2 h3", "", func(t turn) {
		w := t.load("w")
		for _, i := range "0123" {
			takeProduct(w, t.named["h"+string(i)], t.load("v"+string(i)))
		}
		t.store("w", w)
	}},
}

func krylov() {
	for _, f := range Floats {
		for _, u := range vectorUpdates {
			u.emit(f)
		}
	}
}

type eight [turnVectors]V

// A turn loads and stores each slice at most once, and moves on in it.
type turn struct {
	f             Shape
	read, written map[string]R
	named         map[string]eight // the scalars and the sums
}

func (t turn) load(slice string) eight {
	x := eight(NewVs(turnVectors))
	if t.f == D2 {
		LoadNext(t.read[slice], x[:]...)
		return x
	}
	LoadNext(t.read[slice], x[1], x[3])
	for i := 0; i < turnVectors; i += 2 {
		VFCVTL(x[i+1], x[i])
		VFCVTL2(x[i+1], x[i+1])
	}
	return x
}

// store spoils x.
func (t turn) store(slice string, x eight) {
	if t.f == D2 {
		StoreNext(t.written[slice], x[:]...)
		return
	}
	for i := 0; i < turnVectors; i += 2 {
		VFCVTN(x[i], x[i])
		VFCVTN2(x[i+1], x[i])
	}
	StoreNext(t.written[slice], x[0], x[2])
}

// multiply overwrites a with the product.
func multiply(a, b eight) eight {
	for i := range a {
		VFMUL(D2, b[i], a[i], a[i])
	}
	return a
}

func addProduct(sum, a, b eight) {
	for i := range sum {
		VFMLA(D2, a[i], b[i], sum[i])
	}
}

func takeProduct(sum, a, b eight) {
	for i := range sum {
		VFMLS(D2, a[i], b[i], sum[i])
	}
}

func (u vectorUpdate) emit(f Shape) {
	declare := func(names, of string) (all string) {
		for name := range strings.FieldsSeq(names) {
			all += name + " " + of + ", "
		}
		return all
	}
	Routine(u.name+f.Bits(),
		fmt.Sprintf("(%s%s) (%s)", declare(u.slices, "[]"+f.Float()), declare(u.scalars, "float64"), declare(u.sums, "float64")),
		"does, for a positive multiple of 8 elements: "+u.doc+".")
	t, slices := turn{f, map[string]R{}, map[string]R{}, map[string]eight{}}, strings.Fields(u.slices)
	for _, name := range slices {
		t.read[name], t.written[name] = Slice(name), Slice(name)
	}
	for name := range strings.FieldsSeq(u.scalars) {
		v := NewV()
		FMOV(D2, Parameter(name), v)
		Spread(D2, v)
		t.named[name] = eight{v, v, v, v}
	}
	for name := range strings.FieldsSeq(u.sums) {
		t.named[name] = eight(Zeros(turnVectors))
	}
	Repeat("turn", Len(slices[0]), turnVectors*D2.Lanes(), func() { u.body(t) })
	for i, name := range strings.Fields(u.sums) {
		sums := t.named[name]
		FMOV(D2, total(D2, sums[:]), Result(i))
	}
	Return()
}
