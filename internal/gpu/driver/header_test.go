package driver

import (
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"
)

// shape<T>() names what the calling convention sees of a C type, as shapeOf does for a Go type.
const headerPrelude = `#include <cuda.h>
#include <string>
#include <type_traits>
#include <cstdio>
#define QUOTE(x) #x
#define EXPANDED(x) QUOTE(x)
template <class T> std::string shape() {
  using Target = std::remove_cv_t<std::remove_pointer_t<T>>;
  if constexpr (std::is_same_v<T, char>) return "u1";
  else if constexpr (!std::is_pointer_v<T>) return (std::is_signed_v<T> ? "i" : "u") + std::to_string(sizeof(T));
  else if constexpr (std::is_class_v<Target>) return "handle";
  else if constexpr (std::is_void_v<Target>) return "void*";
  else return shape<Target>() + "*";
}
template <class R, class... A> std::string signature(R (*)(A...)) { return (shape<R>() + ... + (" " + shape<A>())); }
int main() {
`

func shapeOf(t reflect.Type) string {
	switch {
	case t == reflect.TypeFor[Handle]():
		return "handle"
	case t == reflect.TypeFor[uintptr]() || t.Kind() == reflect.UnsafePointer:
		return "void*"
	case t.Kind() == reflect.Pointer:
		return shapeOf(t.Elem()) + "*"
	}
	return fmt.Sprint(t.Kind().String()[:1], t.Size())
}

func TestBindingAgreesWithHeader(t *testing.T) {
	include := os.Getenv("LACUNA_CUDA_INCLUDE")
	if include == "" {
		t.Skip("LACUNA_CUDA_INCLUDE does not name the folder of cuda.h")
	}
	program, want := headerPrelude, []string{}
	for field := range reflect.TypeFor[API]().Fields() {
		symbol := field.Tag.Get("symbol")
		name, _, _ := strings.Cut(symbol, "_")
		program += fmt.Sprintf("printf(\"%%s %%s\\n\", EXPANDED(%s), signature(decltype(&%[1]s){}).c_str());\n", name)
		line := symbol + " " + shapeOf(field.Type.Out(0))
		for in := range field.Type.Ins() {
			line += " " + shapeOf(in)
		}
		want = append(want, line)
	}
	for name, value := range map[string]any{
		"CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT":     Multiprocessors,
		"CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR": CapabilityMajor,
		"CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR": CapabilityMinor,
		"CUDA_SUCCESS":             Success,
		"CUDA_ERROR_OUT_OF_MEMORY": OutOfMemory,
		"CUDA_ERROR_NO_DEVICE":     NoDevice,
	} {
		program += fmt.Sprintf("printf(\"%s %%d\\n\", int(%[1]s));\n", name)
		want = append(want, fmt.Sprint(name, " ", value))
	}
	binary := t.TempDir() + "/header"
	compile := exec.Command("g++", "-std=c++17", "-I", include, "-o", binary, "-x", "c++", "-")
	compile.Stdin = strings.NewReader(program + "}\n")
	if out, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	out, err := exec.Command(binary).Output()
	got := strings.Split(strings.TrimSpace(string(out)), "\n")
	if err != nil || len(got) != len(want) {
		t.Fatalf("%v: %d lines for %d declarations", err, len(got), len(want))
	}
	for i := range want {
		if got[i] != want[i] {
			t.Errorf("cuda.h has %q, but the binding %q", got[i], want[i])
		}
	}
}
