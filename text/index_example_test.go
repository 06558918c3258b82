package text_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/lacuna-sparse/lacuna/text"
)

func ExampleIndex() {
	ctx := context.Background()
	index, err := text.NewIndex(text.Language("english"))
	if err != nil {
		log.Fatal(err)
	}
	err = index.Put(ctx, []text.Document{
		{ID: "heron", Text: "A grey heron waits in the reeds"},
		{ID: "fox", Text: "Foxes are waiting"},
		{ID: "owl", Text: "The owl hunts at night"},
	})
	if err != nil {
		log.Fatal(err)
	}
	results, err := index.Search(ctx, "waiting herons", 10)
	if err != nil {
		log.Fatal(err)
	}
	for _, result := range results {
		fmt.Printf("%s %.2f\n", result.ID, result.Score)
	}
	// Output:
	// heron 1.28
	// fox 0.54
}

func ExampleUpdateIndex() {
	ctx, path := context.Background(), filepath.Join(os.TempDir(), fmt.Sprint("notes-", os.Getpid(), ".lacuna"))
	defer os.Remove(path)
	empty, _ := text.NewIndex()
	fmt.Println(empty.Save(ctx, path))

	// Other writers wait for their turn, and readers keep the index that they opened.
	fmt.Println(text.UpdateIndex(ctx, path, func(index *text.Index) error {
		return index.Put(ctx, []text.Document{{ID: "heron", Text: "A grey heron"}})
	}))

	if index, err := text.OpenIndex(ctx, path); err == nil {
		defer index.Free()
		fmt.Println(index.Len(), "document")
	}
	// Output:
	// <nil>
	// <nil>
	// 1 document
}
