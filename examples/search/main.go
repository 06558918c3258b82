// Command search serves BM25 search over a text file that has one document a line.
// Documents can be added and deleted while it runs; they are kept in memory only.
//
//	go run ./examples/search data/cities.txt
//	curl 'localhost:8080/search?q=san+jose&k=3'
//	curl localhost:8080/documents --data 'San Jose Nuevo'
//	curl -X DELETE localhost:8080/documents/3000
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
	"log"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/lacuna-sparse/lacuna"
	"github.com/lacuna-sparse/lacuna/distance"
	"github.com/lacuna-sparse/lacuna/format"
	"github.com/lacuna-sparse/lacuna/text"
)

const mostResults, mostDocumentBytes = 1000, 1 << 20

func main() {
	address := flag.String("listen", "127.0.0.1:8080", "the `address` to serve on")
	if flag.Parse(); flag.NArg() != 1 {
		log.Fatal("usage: search [-listen ADDRESS] DOCUMENTS.txt")
	}
	ctx := context.Background()
	documents, err := format.ReadStrings(ctx, flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	handler, err := newHandler(ctx, documents.Texts)
	if err != nil {
		log.Fatal(err)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("serving %d documents on http://%s", len(documents.Texts), listener.Addr())
	server := http.Server{Handler: handler, ReadTimeout: 10 * time.Second}
	log.Fatal(server.Serve(listener))
}

type service struct {
	vectorizer *text.Vectorizer[float32]
	index      *distance.Index[float32]

	// The index needs no lock. This one keeps each text at the number of its row.
	mu    sync.RWMutex
	texts []string
}

func newHandler(ctx context.Context, texts []string) (http.Handler, error) {
	vectorizer, rows, err := text.Fit[float32](ctx, texts, text.Words(1, 1), text.BM25(1.2, 0.75))
	if err != nil {
		return nil, err
	}
	index, err := distance.NewIndex(ctx, rows, distance.Dot)
	if err != nil {
		return nil, err
	}
	s, mux := &service{vectorizer: vectorizer, index: index, texts: texts}, http.NewServeMux()
	mux.Handle("GET /search", endpoint(s.search))
	mux.Handle("POST /documents", endpoint(s.add))
	mux.Handle("DELETE /documents/{id}", endpoint(s.delete))
	// A web page that the user visits could otherwise post to loopback.
	return http.MaxBytesHandler(http.NewCrossOriginProtection().Handler(mux), mostDocumentBytes), nil
}

type document struct {
	ID    int     `json:"id"`
	Text  string  `json:"text,omitempty"`
	Score float32 `json:"score,omitempty"`
}

func (s *service) search(r *http.Request) (any, error) {
	k, err := strconv.Atoi(cmp.Or(r.FormValue("k"), "10"))
	if err != nil {
		return nil, errors.Join(lacuna.ErrInvalid, err)
	}
	columns, values, err := s.vectorizer.Query(r.FormValue("q"))
	if err != nil {
		return nil, err
	}
	hits, err := s.index.NearestOne(r.Context(), columns, values, min(k, mostResults), distance.Overlapping())
	found := make([]document, len(hits))
	s.mu.RLock()
	defer s.mu.RUnlock()
	for i, hit := range hits {
		found[i] = document{hit.Row, s.texts[hit.Row], hit.Distance}
	}
	return found, err
}

// add indexes the request's body by those of its words that the first documents had.
func (s *service) add(r *http.Request) (any, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, errors.Join(lacuna.ErrInvalid, err)
	}
	row, err := s.vectorizer.Transform(r.Context(), []string{string(body)})
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	id, err := s.index.Add(r.Context(), row)
	if err == nil {
		s.texts = append(s.texts, string(body))
	}
	return document{ID: id}, err
}

func (s *service) delete(r *http.Request) (any, error) {
	id, err := strconv.Atoi(r.PathValue("id"))
	if err != nil {
		return nil, errors.Join(lacuna.ErrInvalid, err)
	}
	return document{ID: id}, s.index.Delete(r.Context(), []int{id})
}

// An endpoint answers with JSON, or with the text of its error.
type endpoint func(*http.Request) (any, error)

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch result, err := e(r); {
	case errors.Is(err, lacuna.ErrInvalid):
		http.Error(w, err.Error(), http.StatusBadRequest)
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	default:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(result) // It fails only if the client has gone.
	}
}
