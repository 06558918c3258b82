package lacuna_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/format"
)

// This finds the city whose name is most like that of the first, Shanghai.
func Example() {
	ctx := context.Background()
	cities, err := format.ReadMatrix[float32](ctx, "data/cities.npz")
	if err != nil {
		log.Fatal(err)
	}
	index, err := distance.NewIndex(ctx, cities, distance.Cosine)
	if err != nil {
		log.Fatal(err)
	}
	hits, err := index.NearestSelf(ctx, 3)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("row %d at %.3f\n", hits[0][0].Row, hits[0][0].Distance)
	// Output: row 2197 at 0.375
}
