package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem"

	"github.com/lacuna-sparse/lacuna"
)

// replace writes a file under a name of its own and then renames it, so that
// neither a failed attempt nor two at once leave a part of it.
func replace(ctx context.Context, folder, name string, write func(io.Writer) error) error {
	draft, err := writeDraft(ctx, folder, write)
	if err != nil {
		return err
	}
	fs, err := filesystem.New(ctx, folder)
	if err != nil {
		return err
	}
	defer fs.Close()
	from, to := forBeam(draft), forBeam(join(folder, name))
	if !strings.HasPrefix(folder, "s3://") {
		return filesystem.Rename(ctx, fs, from, to)
	}
	// S3 renames by a copy, whose source it decodes once more, and Beam does not encode that.
	if err := filesystem.Copy(ctx, fs, forBeam(from), to); err != nil {
		return err
	}
	return remove(ctx, draft)
}

var (
	inBucket = regexp.MustCompile(`(?s)^((?:s3|gs)://[^/]*/)(.*)`)
	asPath   = strings.NewReplacer("+", "%20", "%2F", "/")
)

// forBeam escapes the name of an object in a bucket. Beam lists such names as they are, but
// reads them as URLs, in which #, ? and % are special.
func forBeam(path string) string {
	parts := inBucket.FindStringSubmatch(path)
	if parts == nil {
		return path
	}
	return parts[1] + asPath.Replace(url.QueryEscape(parts[2]))
}

func writeDraft(ctx context.Context, folder string, write func(io.Writer) error) (path string, err error) {
	fs, err := filesystem.New(ctx, folder)
	if err != nil {
		return "", err
	}
	defer fs.Close()
	path = join(folder, draftPrefix+rand.Text())
	w, err := fs.OpenWrite(ctx, forBeam(path))
	if err != nil {
		return "", err
	}
	return path, errors.Join(write(w), w.Close())
}

// tryWriting makes a file in a folder and removes it.
func tryWriting(ctx context.Context, folder string) error {
	draft, err := writeDraft(ctx, folder, func(io.Writer) error { return nil })
	if err != nil {
		return err
	}
	return remove(ctx, draft)
}

func remove(ctx context.Context, path string) error {
	fs, err := filesystem.New(ctx, path)
	if err != nil {
		return err
	}
	defer fs.Close()
	remover, ok := fs.(filesystem.Remover)
	if !ok {
		return fmt.Errorf("%w: the file system cannot remove %s", lacuna.ErrUnsupported, path)
	}
	return remover.Remove(ctx, forBeam(path))
}

// join is not path.Join, which would make one slash of a scheme's two.
func join(folder, name string) string {
	return strings.TrimSuffix(folder, "/") + "/" + name
}

// blame names the file that an error is about, unless the error is nil or does so itself.
func blame(path string, err error) error {
	switch {
	case err == nil:
		return nil
	case strings.Contains(err.Error(), " "+path+":"):
		return fmt.Errorf("cluster: %w", err)
	}
	return fmt.Errorf("cluster: %s: %w", path, err)
}
