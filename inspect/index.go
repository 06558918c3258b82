package inspect

import (
	"context"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/internal/io/indexfile"
	"github.com/lacuna-sparse/lacuna/internal/run/call"
)

// An IndexSummary is what the file of an index says of itself.
type IndexSummary struct {
	_ [0]func() // Neither comparable nor built without keys, so that it can gain any field.

	// Kind is "text" for a text.Index, and "vectors" for a distance.Index.
	Kind     string `json:"kind"`
	Version  int    `json:"version"` // of the format
	Bytes    int    `json:"bytes"`
	Rows     int    `json:"rows"`    // or documents, that searches can find
	Deleted  int    `json:"deleted"` // rows that still take room
	Segments int    `json:"segments"`

	// Of text.
	Language string `json:"language,omitempty"`

	// Of vectors.
	DType   string `json:"dtype,omitempty"`
	Metric  string `json:"metric,omitempty"`
	Columns int    `json:"columns,omitempty"`
	// IndexBase is that of the svmlight file from which the command made the index, if it did.
	IndexBase *int `json:"index_base,omitempty"`
}

// SummarizeIndex reads the manifest of an index's file, and so tells how to open it.
func SummarizeIndex(ctx context.Context, path string, opts ...lacuna.Option) (*IndexSummary, error) {
	c := call.New(ctx, "inspect.SummarizeIndex", opts)
	if err := c.Err(); err != nil {
		return nil, err
	}
	file, err := indexfile.Open(path)
	if err != nil {
		return nil, c.Wrap(err)
	}
	defer file.Close()
	var m struct {
		Kind, Type, Metric string
		Columns            int
		IndexBase          *int `json:"index_base"`
		Analysis           struct{ Language string }
		Segments           []indexfile.Segment
	}
	if err := file.Manifest("", &m); err != nil {
		return nil, c.Wrap(err)
	}
	s := &IndexSummary{
		Kind: m.Kind, Version: file.Version(), Bytes: file.Size(), Segments: len(m.Segments),
		Language: m.Analysis.Language, DType: m.Type, Metric: m.Metric, Columns: m.Columns, IndexBase: m.IndexBase,
	}
	for _, segment := range m.Segments {
		s.Rows, s.Deleted = s.Rows+segment.Rows-segment.Deleted, s.Deleted+segment.Deleted
	}
	return s, nil
}
