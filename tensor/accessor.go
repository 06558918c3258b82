package tensor

import "fmt"

// bound is an axis whose length is that of a slice that takes no memory. Indexing
// it is the cheapest check there is, and panics with the index and the length.
type bound struct {
	steps  []struct{}
	stride int
}

// open fills in the axes of an accessor, and returns its elements.
func (d *Dense[T]) open(axes ...*bound) []T {
	a := d.array()
	if len(a.Shape) != len(axes) {
		panic(fmt.Sprintf("tensor: accessor of rank %d for shape %v", len(axes), a.Shape))
	}
	for i, axis := range axes {
		*axis = bound{make([]struct{}, a.Shape[i]), a.Strides[i]}
	}
	return d.host()
}

// Accessor1 reads and writes the elements of a tensor of rank 1. Its methods
// inline, allocate nothing, and panic for an index that is out of range on any
// axis. It is valid until the tensor is freed.
type Accessor1[T Element] struct {
	data []T
	i    bound
}

// Accessor1 returns an accessor, without allocating. It panics if the tensor has
// another rank, is freed or is not on the CPU.
func (d *Dense[T]) Accessor1() (a Accessor1[T]) {
	a.data = d.open(&a.i)
	return a
}

// At returns an element.
func (a *Accessor1[T]) At(i int) T {
	_ = a.i.steps[i]
	return a.data[i*a.i.stride]
}

// Set sets an element.
func (a *Accessor1[T]) Set(value T, i int) {
	_ = a.i.steps[i]
	a.data[i*a.i.stride] = value
}

// Accessor2 is [Accessor1] for rank 2.
type Accessor2[T Element] struct {
	data []T
	i, j bound
}

// Accessor2 is [Dense.Accessor1] for rank 2.
func (d *Dense[T]) Accessor2() (a Accessor2[T]) {
	a.data = d.open(&a.i, &a.j)
	return a
}

// At returns an element.
func (a *Accessor2[T]) At(i, j int) T {
	_, _ = a.i.steps[i], a.j.steps[j]
	return a.data[i*a.i.stride+j*a.j.stride]
}

// Set sets an element.
func (a *Accessor2[T]) Set(value T, i, j int) {
	_, _ = a.i.steps[i], a.j.steps[j]
	a.data[i*a.i.stride+j*a.j.stride] = value
}

// Accessor3 is [Accessor1] for rank 3.
type Accessor3[T Element] struct {
	data    []T
	i, j, k bound
}

// Accessor3 is [Dense.Accessor1] for rank 3.
func (d *Dense[T]) Accessor3() (a Accessor3[T]) {
	a.data = d.open(&a.i, &a.j, &a.k)
	return a
}

// At returns an element.
func (a *Accessor3[T]) At(i, j, k int) T {
	_, _, _ = a.i.steps[i], a.j.steps[j], a.k.steps[k]
	return a.data[i*a.i.stride+j*a.j.stride+k*a.k.stride]
}

// Set sets an element.
func (a *Accessor3[T]) Set(value T, i, j, k int) {
	_, _, _ = a.i.steps[i], a.j.steps[j], a.k.steps[k]
	a.data[i*a.i.stride+j*a.j.stride+k*a.k.stride] = value
}

// Accessor4 is [Accessor1] for rank 4.
type Accessor4[T Element] struct {
	data       []T
	i, j, k, l bound
}

// Accessor4 is [Dense.Accessor1] for rank 4.
func (d *Dense[T]) Accessor4() (a Accessor4[T]) {
	a.data = d.open(&a.i, &a.j, &a.k, &a.l)
	return a
}

// At returns an element.
func (a *Accessor4[T]) At(i, j, k, l int) T {
	_, _, _, _ = a.i.steps[i], a.j.steps[j], a.k.steps[k], a.l.steps[l]
	return a.data[i*a.i.stride+j*a.j.stride+k*a.k.stride+l*a.l.stride]
}

// Set sets an element.
func (a *Accessor4[T]) Set(value T, i, j, k, l int) {
	_, _, _, _ = a.i.steps[i], a.j.steps[j], a.k.steps[k], a.l.steps[l]
	a.data[i*a.i.stride+j*a.j.stride+k*a.k.stride+l*a.l.stride] = value
}
