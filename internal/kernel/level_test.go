package kernel

import "testing"

func TestLevelIsOnlyEverLowered(t *testing.T) {
	for level := range Levels {
		for named := range Levels {
			if got := capped(level, named.String()); got != min(level, named) {
				t.Errorf("%v capped at %v is %v", level, named, got)
			}
		}
		if got := capped(level, "of another architecture"); got != level {
			t.Errorf("an unknown name lowers %v to %v", level, got)
		}
	}
	defer Use(Current())
	if Use(Levels - 1); Current() != Supported() {
		t.Errorf("%v is in use, but %v is supported", Current(), Supported())
	}
}
