// Package format reads, describes and writes tensors in files.
package format
