package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

func TestSearchFollowsAdditionsAndDeletions(t *testing.T) {
	handler, err := newHandler(t.Context(), []string{"a cat sat on a mat", "a dog", "Cat!"})
	if err != nil {
		t.Fatal(err)
	}
	send := func(method, target, body string, status int) []byte {
		t.Helper()
		w := httptest.NewRecorder()
		if handler.ServeHTTP(w, httptest.NewRequest(method, target, strings.NewReader(body))); w.Code != status {
			t.Fatalf("%s %s: status %d, want %d: %s", method, target, w.Code, status, w.Body)
		}
		return w.Body.Bytes()
	}
	finds := func(query string, want ...string) {
		t.Helper()
		var found []document
		err := json.Unmarshal(send("GET", "/search?"+query, "", http.StatusOK), &found)
		if err != nil || !slices.EqualFunc(found, want, func(d document, text string) bool { return d.Text == text }) {
			t.Errorf("%s found %v (error %v), want %q", query, found, err, want)
		}
	}
	finds("q=cat", "Cat!", "a cat sat on a mat")
	finds("q=zebra")
	send("POST", "/documents", "cat and dog", http.StatusOK)
	finds("q=dog+cat&k=1", "cat and dog")
	send("DELETE", "/documents/2", "", http.StatusOK)
	finds("q=cat", "cat and dog", "a cat sat on a mat")

	send("GET", "/search?q=cat&k=0", "", http.StatusBadRequest)
	send("GET", "/search?q=cat&k=many", "", http.StatusBadRequest)
	send("DELETE", "/documents/4", "", http.StatusBadRequest)
	send("POST", "/documents", strings.Repeat("a", mostDocumentBytes+1), http.StatusBadRequest)
}
