// Command search serves BM25 search over an index file, which it makes if there is none.
// A change is on the disk before it is answered, so it survives a restart.
// After another program has changed the file, changes are refused until a restart.
//
//	go run ./examples/search notes.lacuna
//	curl -X PUT localhost:8080/documents/heron --data 'A grey heron stood in the reeds'
//	curl 'localhost:8080/search?q=herons&k=3'
//	curl -X DELETE localhost:8080/documents/heron
//
// It has no authentication, so it listens on loopback unless -listen says otherwise.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"io/fs"
	"log"
	"net/http"
	"strconv"
	"time"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/text"
)

const mostResults, mostDocumentBytes = 1000, 1 << 20

var errUnknown = errors.New("there is no such document")

func main() {
	address := flag.String("listen", "127.0.0.1:8080", "the `address` to serve on")
	if flag.Parse(); flag.NArg() != 1 {
		log.Fatal("usage: search [-listen ADDRESS] INDEX.lacuna")
	}
	handler, err := newHandler(context.Background(), flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("serving on http://%s", *address)
	server := http.Server{Addr: *address, Handler: handler, ReadTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}

func newHandler(ctx context.Context, path string) (http.Handler, error) {
	index, err := text.OpenIndex(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		if index, err = text.NewIndex(text.Language("english")); err == nil {
			err = index.Save(ctx, path) // From now on, a save cannot undo another writer's.
		}
	}
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("GET /search", endpoint(func(r *http.Request) (any, error) {
		k, err := strconv.Atoi(cmp.Or(r.FormValue("k"), "10"))
		if err != nil {
			return nil, errors.Join(lacuna.ErrInvalid, err)
		}
		return index.Search(r.Context(), r.FormValue("q"), min(k, mostResults))
	}))
	mux.Handle("PUT /documents/{id...}", endpoint(func(r *http.Request) (any, error) {
		body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, mostDocumentBytes))
		if err != nil {
			return nil, errors.Join(lacuna.ErrInvalid, err)
		}
		if err := index.Put(r.Context(), []text.Document{{ID: r.PathValue("id"), Text: string(body)}}); err != nil {
			return nil, err
		}
		return "saved", index.Save(ctx, path)
	}))
	mux.Handle("DELETE /documents/{id...}", endpoint(func(r *http.Request) (any, error) {
		unknown, err := index.Delete(r.Context(), []string{r.PathValue("id")})
		if err == nil {
			err = index.Save(ctx, path) // Even of nothing: an earlier try may have deleted it and failed to save.
		}
		if err == nil && len(unknown) > 0 {
			err = errUnknown
		}
		return "deleted", err
	}))
	return mux, nil
}

// An endpoint answers with JSON, or with the text of its error.
type endpoint func(*http.Request) (any, error)

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch result, err := e(r); {
	case errors.Is(err, lacuna.ErrInvalid):
		http.Error(w, err.Error(), http.StatusBadRequest)
	case errors.Is(err, errUnknown):
		http.Error(w, err.Error(), http.StatusNotFound)
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	default:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(result) // It fails only if the client has gone.
	}
}
