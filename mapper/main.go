// Command mapper is a job's map task under Hadoop Streaming.
package main

import (
	"os"

	"logmill/internal/console"
	"logmill/internal/streaming"
)

func main() {
	os.Exit(console.Run(streaming.App("mapper", "parse and aggregate log lines", (*streaming.Attempt).Map), os.Args))
}
