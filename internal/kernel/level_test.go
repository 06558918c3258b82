package kernel

import "testing"

func TestLevelIsOnlyEverLowered(t *testing.T) {
	for name, want := range map[string]Level{"": AVX2, "go": Go, "avx2": AVX2, "avx512": AVX2} {
		if got := capped(AVX2, name); got != want {
			t.Errorf("%q gives %v, want %v", name, got, want)
		}
	}
	defer Use(Current())
	if Use(AVX512); Current() != Supported() {
		t.Errorf("%v is in use, but %v is supported", Current(), Supported())
	}
}
