package command

import (
	"context"

	"logmill/internal/console"
	"logmill/internal/load"
	"logmill/internal/lookup"
)

// Route prints the shard that holds a value of a table's shard key.
func (c *Command) Route(ctx context.Context, table, key string) error {
	number, err := c.shardOf(ctx, table, key)
	if err != nil {
		return err
	}
	shards, err := load.Open(c.job, c.files, load.Offline)
	if err != nil {
		return err
	}
	if c.json {
		return printJSON(c.out, struct {
			Shard    int    `json:"shard"`
			Database string `json:"database"`
		}{number, shards.Chosen[number].Name})
	}
	c.printf("shard %d (%s)\n", number, console.Safe(shards.Chosen[number].Name))
	return nil
}

func (c *Command) shardOf(ctx context.Context, table, key string) (int, error) {
	t, err := c.job.Routed(table)
	if err != nil {
		return 0, err
	}
	lookups, err := c.placingLookups(ctx)
	if err != nil {
		return 0, err
	}
	defer lookups.Close()
	return c.job.NewPlacer(lookups.Finders()).PlaceTyped(t, key)
}

// placingLookups opens the job's lookups, if the shard function needs one.
func (c *Command) placingLookups(ctx context.Context) (lookup.Tables, error) {
	if !c.job.Shards.LooksUp() {
		return nil, nil
	}
	taken, err := c.lookups.Take(ctx)
	if err != nil {
		return nil, err
	}
	return lookup.OpenAll(taken.Paths, 0)
}
