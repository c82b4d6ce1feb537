// Command reducer is a job's reduce task under Hadoop Streaming.
package main

import (
	"os"

	"logmill/internal/console"
	"logmill/internal/streaming"
)

func main() {
	os.Exit(console.Run(streaming.App("reducer", "merge the mappers' groups into a directory for each table and shard", (*streaming.Attempt).Reduce), os.Args))
}
