package format_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/format"
)

func TestStringsKeepTheirRows(t *testing.T) {
	const content = "id,name\n007,a\n\n8,b\n\n"
	for _, c := range []struct {
		name       string
		opts       []lacuna.Option
		texts, ids []string
		err        error
	}{
		{name: "a.txt", texts: []string{"id,name", "007,a", "", "8,b"}},
		{name: "a.csv", opts: []lacuna.Option{format.As("txt")}, texts: []string{"id,name", "007,a", "", "8,b"}},
		{name: "a", opts: []lacuna.Option{format.TextColumn("NAME"), format.IDColumn("id")}, texts: []string{"a", "", "b"}, ids: []string{"007", "", "8"}},
		{name: "a.csv", err: lacuna.ErrInvalid},
		{name: "a.csv", opts: []lacuna.Option{format.As("npz")}, err: lacuna.ErrInvalid},
		{name: "a.csv", opts: []lacuna.Option{format.As("txt"), format.TextColumn("name")}, err: lacuna.ErrInvalid},
	} {
		got, err := format.DecodeStrings(t.Context(), strings.NewReader(content), c.name, c.opts...)
		if !errors.Is(err, c.err) || err == nil && (!slices.Equal(got.Texts, c.texts) || !slices.Equal(got.IDs, c.ids) ||
			got.TrailingBlanks != 1) {
			t.Errorf("%s: got %+v and the error %v, want %q, %q and %v", c.name, got, err, c.texts, c.ids, c.err)
		}
	}
}
