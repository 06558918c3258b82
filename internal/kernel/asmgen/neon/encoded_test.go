package neon

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// generatedWords returns every WORD in the kernels, and the instruction that it claims to be.
func generatedWords(t *testing.T) (words, instructions []string) {
	files, err := filepath.Glob("../../*/*_arm64.s")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(text)) {
			if rest, is := strings.CutPrefix(strings.TrimSpace(line), "WORD $"); is {
				word, instruction, _ := strings.Cut(rest, " // ")
				words, instructions = append(words, word), append(instructions, instruction)
			}
		}
	}
	return words, instructions
}

// assemble admits only the instructions that every arm64 processor has.
func assemble(t *testing.T, instructions []string) []byte {
	object := filepath.Join(t.TempDir(), "words")
	assembler := exec.Command("aarch64-linux-gnu-as", "-march=armv8-a", "-o", object)
	assembler.Stdin = strings.NewReader(strings.Join(instructions, "\n") + "\n")
	for _, command := range []*exec.Cmd{assembler, exec.Command("aarch64-linux-gnu-objcopy", "-O", "binary", object)} {
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v, of binutils-aarch64-linux-gnu: %v\n%s", command, err, output)
		}
	}
	code, err := os.ReadFile(object)
	if err != nil {
		t.Fatal(err)
	}
	return code
}

func TestEveryWordIsWhatBinutilsAssembles(t *testing.T) {
	words, instructions := generatedWords(t)
	code := assemble(t, instructions)
	if len(words) == 0 || len(code) != 4*len(words) {
		t.Fatalf("%d words became %d bytes", len(words), len(code))
	}
	for i, got := range words {
		if want := fmt.Sprintf("0x%08x", binary.LittleEndian.Uint32(code[4*i:])); got != want {
			t.Errorf("%s is encoded as %s, want %s", instructions[i], got, want)
		}
	}
}
