// Command lacuna-cluster finds exact nearest neighbours on Apache Beam.
package main

import (
	"os"

	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem/s3"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/x/beamx" // Every runner, and gs://.

	"github.com/lacuna-sparse/lacuna/cluster/internal/command"
)

func main() { os.Exit(command.Main(os.Args[1:])) }
