package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lacuna-sparse/lacuna/text"
)

func TestChangesSurviveARestart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "notes.lacuna")
	send := func(method, target, body string, status int) []byte {
		t.Helper()
		handler, err := newHandler(t.Context(), path)
		if err != nil {
			t.Fatal(err)
		}
		w := httptest.NewRecorder()
		if handler.ServeHTTP(w, httptest.NewRequest(method, target, strings.NewReader(body))); w.Code != status {
			t.Fatalf("%s %s: status %d, want %d: %s", method, target, w.Code, status, w.Body)
		}
		return w.Body.Bytes()
	}
	finds := func(query string, want ...string) {
		t.Helper()
		var found []text.Result
		err := json.Unmarshal(send("GET", "/search?"+query, "", http.StatusOK), &found)
		if err != nil || !slices.EqualFunc(found, want, func(r text.Result, id string) bool { return r.ID == id }) {
			t.Errorf("%s found %v (error %v), want %q", query, found, err, want)
		}
	}
	finds("q=cat")
	send("PUT", "/documents/long", "a cat sat on a mat", http.StatusOK)
	send("PUT", "/documents/pets/short", "Cats!", http.StatusOK)
	finds("q=cat", "pets/short", "long")
	send("PUT", "/documents/long", "a zebra", http.StatusOK)
	finds("q=zebra+mat", "long")
	send("DELETE", "/documents/pets/short", "", http.StatusOK)
	finds("q=cat")
	send("DELETE", "/documents/pets/short", "", http.StatusNotFound)

	send("GET", "/search?q=cat&k=0", "", http.StatusBadRequest)
	send("GET", "/search?q=cat&k=many", "", http.StatusBadRequest)
	send("PUT", "/documents/", "no id", http.StatusBadRequest)
	send("PUT", "/documents/large", strings.Repeat("a", mostDocumentBytes+1), http.StatusBadRequest)
}

func TestAnIndexThatOthersMakeMeanwhileIsKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "notes.lacuna")
	handler, err := newHandler(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	other, err := text.NewIndex()
	if err == nil {
		err = other.Save(t.Context(), path)
	}
	if err != nil {
		t.Fatal(err)
	}
	w := httptest.NewRecorder()
	if handler.ServeHTTP(w, httptest.NewRequest("PUT", "/documents/a", nil)); !strings.Contains(w.Body.String(), "another writer") {
		t.Errorf("status %d: %s", w.Code, w.Body)
	}
}
