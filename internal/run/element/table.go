package element

// A Table holds one function, or one implementation of an interface, for each element type.
//
// Go compiles a generic function, and all the generic code that it reaches, again in every
// package that uses it. Code in a table is compiled once, in the package that fills the
// table. This is the one way from code that does not know its element type to code that does.
type Table[F any] [Complex128 + 1]F

// Lookup returns the entry for T as an F, in a table whose entries have types that depend on T.
func Lookup[F any, T Any](table *Table[any]) F { return table[Of[T]()].(F) }
