package main

import "github.com/lacuna-sparse/lacuna/internal/run/call"

func init() { call.StrictByDefault = true }
