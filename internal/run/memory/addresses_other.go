//go:build !linux

package memory

import "math"

func spareAddresses() int { return math.MaxInt }
