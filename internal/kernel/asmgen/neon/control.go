package neon

import "fmt"

// A Label is a place in a routine.
type Label string

var labels map[string]int // how often the routine has used each name

// NewLabel returns a label that is not yet placed.
func NewLabel(name string) Label {
	labels[name]++
	return Label(fmt.Sprint(name, labels[name]))
}

// Here places the label.
func (l Label) Here() Label {
	fmt.Fprintf(&assembly, "\n%s:\n", l)
	return l
}

// Unless emits code that is skipped if a branch, with its operands, is taken.
func Unless(branch func(...any), body func(), operands ...any) {
	after := NewLabel("skip")
	branch(append(operands, after)...)
	Scope(body)
	after.Here()
}

// If emits code that runs if a register is not zero.
func If(r R, body func()) { Unless(CBZ, body, r) }

// Do emits a loop whose body ends by setting the flags for the branch that repeats it.
func Do(name string, again func(...any), body func()) {
	top := NewLabel(name).Here()
	Scope(body)
	again(top)
}

// Repeat emits a loop that takes step from a positive count until nothing is left.
func Repeat(name string, count R, step int, body func()) {
	Do(name, BGT, func() {
		body()
		SUBS(step, count)
	})
}

// Steps emits a loop that takes step from a count while that much is left.
func Steps(name string, count R, step int, body func()) {
	if step == 1 {
		If(count, func() { Repeat(name, count, 1, body) })
		return
	}
	SUBS(step, count)
	Unless(BLT, func() {
		Do(name, BGE, func() {
			body()
			SUBS(step, count)
		})
	})
	ADD(step, count)
}

// Switch emits one case for each name, and takes that whose number is in a register. A case must not fall through.
func Switch(choice R, names []string, emit func(i int)) {
	cases := make([]Label, len(names))
	for i, name := range names {
		if cases[i] = NewLabel(name); i > 0 {
			CMP(i, choice)
			BEQ(cases[i])
		}
	}
	for i, label := range cases {
		label.Here()
		Scope(func() { emit(i) })
	}
}
