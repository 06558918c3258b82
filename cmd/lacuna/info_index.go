package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/inspect"
	"github.com/lacuna-sparse/lacuna/internal/io/indexfile"
	"github.com/lacuna-sparse/lacuna/internal/io/number"
	"github.com/lacuna-sparse/lacuna/internal/run/memory"
	"github.com/lacuna-sparse/lacuna/tensor"
	"github.com/lacuna-sparse/lacuna/text"
)

// indexReport is what info prints of an index.
type indexReport struct {
	Format string `json:"format"`
	*inspect.IndexSummary
	Verified bool `json:"verified"`
}

func isIndex(path string) bool { return extensionOf(path) == ".lacuna" || indexfile.IsIndex(path) }

func (a *app) describeIndex(ctx context.Context, path string, verify bool) (r indexReport, err error) {
	if r.IndexSummary, err = inspect.SummarizeIndex(ctx, path, a.options()...); err != nil {
		return r, err
	}
	var index interface {
		Verify(context.Context, ...lacuna.Option) error
		Free()
	}
	switch r.Format, r.Verified = "lacuna", verify; {
	case !verify:
		return r, nil
	case r.Kind == indexfile.Text:
		index, err = text.OpenIndex(ctx, path, text.Tokenizer(func(string) []string { return nil })) // Nothing is cut.
	case r.DType == tensor.Float32.String():
		index, err = distance.OpenIndex[float32](ctx, path, a.options()...)
	default:
		index, err = distance.OpenIndex[float64](ctx, path, a.options()...)
	}
	if err != nil {
		return r, err
	}
	defer index.Free()
	return r, index.Verify(ctx, a.stage("verifying")...)
}

func (r indexReport) text() []byte {
	var text bytes.Buffer
	line := func(label, value string) { fmt.Fprintf(&text, "%-15s%s\n", label, value) }
	line("format", fmt.Sprintf("index of %s (version %d)", r.Kind, r.Version))
	if r.Kind == indexfile.Text {
		line("documents", number.Grouped(r.Rows))
		line("language", cmp.Or(r.Language, "none"))
	} else {
		line("shape", number.Shape([]int{r.Rows, r.Columns}))
		line("type", r.DType)
		line("metric", r.Metric)
	}
	line("segments", fmt.Sprintf("%d, which also hold %s deleted", r.Segments, number.Grouped(r.Deleted)))
	line("size", memory.Size(r.Bytes).String())
	if r.Verified {
		line("verified", "every part is whole, and they agree")
	}
	return text.Bytes()
}
