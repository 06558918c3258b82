package main

import (
	"fmt"
	"go/types"
	"slices"
	"strings"
)

// A listing has one line for each fact about a package that a program can rely on.
// A compatible change only adds lines.
type listing struct {
	pkg   *types.Package
	lines []string
}

func list(pkg *types.Package) []string {
	l := listing{pkg: pkg}
	for _, name := range pkg.Scope().Names() {
		if object := pkg.Scope().Lookup(name); object.Exported() {
			l.object(object)
		}
	}
	return l.lines
}

func (l *listing) add(format string, args ...any) {
	l.lines = append(l.lines, l.pkg.Name()+"."+fmt.Sprintf(format, args...)+"\n")
}

func (l *listing) object(object types.Object) {
	switch name := object.Name(); object := object.(type) {
	case *types.Const:
		l.add("%s: const %s = %s", name, l.text(object.Type()), object.Val().ExactString())
	case *types.Var:
		l.add("%s: var %s", name, l.text(object.Type()))
	case *types.Func:
		l.add("%s: %s", name, l.text(object.Type()))
	case *types.TypeName:
		l.namedType(name, object.Type())
	}
}

func (l *listing) namedType(name string, t types.Type) {
	parameters := ""
	if generic, ok := t.(interface{ TypeParams() *types.TypeParamList }); ok { // An alias has its own.
		parameters = l.typeParameters(generic.TypeParams())
	}
	t = types.Unalias(t)
	switch under := t.Underlying().(type) {
	case *types.Struct:
		l.add("%s: type%s struct%s", name, parameters, l.fields(name, under))
		if types.Comparable(t) {
			l.add("%s: comparable", name)
		}
	default: // An interface stands whole, since a new method would break those who implement it.
		l.add("%s: type%s %s", name, parameters, l.text(under))
	}
	onValue := types.NewMethodSet(t)
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if f := method.Obj(); f.Exported() {
			l.add("%s.%s: method %s", name, f.Name(), l.text(f.Type()))
			if onValue.Lookup(f.Pkg(), f.Name()) != nil {
				l.add("%s.%s: method of the value", name, f.Name())
			}
		}
	}
}

// fields lists a struct's fields. If a program can write a literal of it without
// keys it returns their names, since it then cannot grow.
func (l *listing) fields(name string, s *types.Struct) string {
	var names []string
	for i, field := range slices.Collect(s.Fields()) {
		if field.Exported() {
			names = append(names, field.Name())
			l.add("%s.%s: field %s", name, field.Name(), strings.TrimSpace(l.text(field.Type())+" "+s.Tag(i)))
		}
	}
	if len(names) < s.NumFields() {
		return ""
	}
	return "{" + strings.Join(names, ", ") + "}"
}

func (l *listing) typeParameters(list *types.TypeParamList) string {
	var parts []string
	for p := range list.TypeParams() {
		parts = append(parts, p.Obj().Name()+" "+l.text(p.Constraint()))
	}
	if parts == nil {
		return ""
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

// text spells a type, with no names of parameters.
func (l *listing) text(t types.Type) string {
	f, ok := t.(*types.Signature)
	if !ok {
		return types.TypeString(t, func(p *types.Package) string {
			if p == l.pkg {
				return ""
			}
			return p.Name()
		})
	}
	parameters, results := l.tuple(f.Params()), l.tuple(f.Results())
	if last := len(parameters) - 1; f.Variadic() {
		parameters[last] = "..." + strings.TrimPrefix(parameters[last], "[]")
	}
	text := "func" + l.typeParameters(f.TypeParams()) + "(" + strings.Join(parameters, ", ") + ")"
	if len(results) > 1 {
		return text + " (" + strings.Join(results, ", ") + ")"
	}
	return strings.Join(append([]string{text}, results...), " ")
}

func (l *listing) tuple(t *types.Tuple) (texts []string) {
	for v := range t.Variables() {
		texts = append(texts, l.text(v.Type()))
	}
	return texts
}
