package command

import (
	"fmt"
	"slices"
	"strings"

	"logmill/internal/load"
)

// Schema prints the statements that make the job's tables, once for each kind of database, or for the numbered shards.
func (c *Command) Schema(numbers []int) error {
	shards, err := load.Open(c.job, c.files, load.Offline)
	if err == nil && len(numbers) > 0 {
		err = shards.Choose(numbers)
	}
	if err != nil {
		return err
	}
	var scripts []string
	users := map[string][]string{}
	for _, shard := range shards.Chosen {
		script := strings.Join(shards.Schema(shard), ";\n\n") + ";\n"
		if !slices.Contains(scripts, script) {
			scripts = append(scripts, script)
		}
		users[script] = append(users[script], fmt.Sprint(shard.Number))
	}
	for i, script := range scripts {
		if len(scripts) > 1 {
			scripts[i] = "-- shard " + strings.Join(users[script], ", ") + "\n" + script
		}
	}
	_, err = fmt.Fprint(c.out, strings.Join(scripts, "\n"))
	return err
}
