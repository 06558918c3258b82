package cluster

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem"

	"github.com/lacuna-sparse/lacuna"
)

var (
	// In a bucket, Beam takes all that precedes a pattern's first * literally.
	misreadByBeam = regexp.MustCompile(`^(s3|gs)://[^*]*[?[]`)
	wildcards     = regexp.MustCompile(`([*?]|\\.|\[(\\.|[^]\\])*])+`)
)

// list returns the files that match a glob.
func list(ctx context.Context, glob string) ([]string, error) {
	fs, err := filesystem.New(ctx, glob)
	if err != nil {
		return nil, err
	}
	defer fs.Close()
	if !misreadByBeam.MatchString(glob) {
		return fs.List(ctx, forBeam(glob))
	}
	if _, err := path.Match(glob, ""); err != nil {
		return nil, fmt.Errorf("%w: %w", lacuna.ErrInvalid, err)
	}
	candidates, err := fs.List(ctx, forBeam(wildcards.ReplaceAllString(glob, "*")))
	return slices.DeleteFunc(candidates, func(name string) bool {
		matches, _ := path.Match(glob, name) // The pattern is sound.
		return !matches
	}), err
}
