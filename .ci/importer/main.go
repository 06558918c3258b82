// Command importer is the least program that searches with Lacuna.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/sparse"
)

func main() {
	rows, err := sparse.Identity[float32](2)
	if err != nil {
		log.Fatal(err)
	}
	index, err := distance.NewIndex(context.Background(), rows, distance.Cosine)
	if err != nil {
		log.Fatal(err)
	}
	hits, err := index.NearestSelf(context.Background(), 1)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(hits)
}
