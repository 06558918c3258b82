package backend

import "sync"

// A Freer is memory that something else keeps alive.
type Freer interface{ Free() }

// A Keeper owns memory that is made on first use and freed with the owner: a
// buffer of values keeps its patterns, and a pattern what kernels derive from it.
type Keeper struct {
	mu   sync.Mutex
	kept map[any]Freer
}

// Keep returns what k has under key, calling build if that is nothing yet. The
// owner must be held, and build must not use the same Keeper.
func Keep[V Freer](k *Keeper, key any, build func() (V, error)) (V, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if v, ok := k.kept[key].(V); ok {
		return v, nil
	}
	v, err := build()
	if err != nil {
		return v, err
	}
	if k.kept == nil {
		k.kept = map[any]Freer{}
	}
	k.kept[key] = v
	return v, nil
}

func (k *Keeper) free() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, v := range k.kept {
		v.Free()
	}
	k.kept = nil
}
