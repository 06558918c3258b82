module github.com/lacuna-sparse/lacuna/python/native

go 1.26.0

require github.com/lacuna-sparse/lacuna v0.0.0

require (
	github.com/blevesearch/snowballstem v0.9.0 // indirect
	github.com/edsrzf/mmap-go v1.2.0 // indirect
	github.com/gofrs/flock v0.13.2 // indirect
	github.com/klauspost/compress v1.21.0 // indirect
	github.com/x448/float16 v0.8.4 // indirect
	golang.org/x/image v0.44.0 // indirect
	golang.org/x/sys v0.50.0 // indirect
	golang.org/x/text v0.44.0 // indirect
	gonum.org/v1/gonum v0.17.0 // indirect
)

replace github.com/lacuna-sparse/lacuna => ../..
