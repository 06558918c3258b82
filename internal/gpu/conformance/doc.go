// Package conformance is the one suite that every device must pass. Its tests
// use the public API, and run through package gputest on the CPU, on the
// stand-in for the CUDA driver and on a real GPU.
package conformance
