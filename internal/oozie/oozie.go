// Package oozie writes an Oozie application that runs a job.
package oozie

import (
	"embed"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/template"
	"time"

	"logmill/internal/runner"
)

//go:embed templates
var files embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{"xml": escapeXML, "shell": runner.ShellWord}).ParseFS(files, "templates/*"))

// An App is what the templates need.
type App struct {
	Name string
	// Job is the job file.
	Job []byte
	// RunArgs are further arguments of `logmill run`.
	RunArgs []string
	// Lanes are loaded side by side, and the steps of each in turn.
	Lanes [][]Step
	// Minutes is the coordinator's frequency.
	Minutes                   int
	Start                     time.Time
	NameNode, ResourceManager string
	// Environment holds the variables that actions get unless their machines set it.
	Environment map[string]string
}

// A Step loads one shard.
type Step struct {
	Shard, Writers int
	// Next is the node that follows.
	Next string
}

// Node returns its name in the workflow.
func (s Step) Node() string { return fmt.Sprint("load-", s.Shard) }

// Lanes deals out the shards, given the server of each, so that no server gets more than a number of writers.
func Lanes(servers []string, writers int) (lanes [][]Step) {
	sharing, first, dealt := map[string]int{}, map[string]int{}, map[string]int{}
	for _, server := range servers {
		sharing[server]++
	}
	for shard, server := range servers {
		count := min(writers, sharing[server])
		if dealt[server] == 0 {
			first[server], lanes = len(lanes), append(lanes, make([][]Step, count)...)
		}
		lane := &lanes[first[server]+dealt[server]%count]
		*lane, dealt[server] = append(*lane, Step{Shard: shard, Writers: writers / count}), dealt[server]+1
	}
	for _, lane := range lanes {
		for i := range lane {
			if lane[i].Next = "loaded"; i+1 < len(lane) {
				lane[i].Next = lane[i+1].Node()
			} else if len(lanes) == 1 { // Oozie refuses a fork of one
				lane[i].Next = "check"
			}
		}
	}
	return lanes
}

func escapeXML(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text))
	return escaped.String()
}

// Write writes the application, with copies of logmill's programs, replacing any that is there.
func (a *App) Write(dir string) error {
	if err := os.MkdirAll(filepath.Join(dir, "bin"), 0o777); err != nil {
		return err
	}
	for _, t := range templates.Templates() {
		if filepath.Ext(t.Name()) == "" {
			continue
		}
		var text strings.Builder
		if err := t.Execute(&text, a); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, t.Name()), []byte(text.String()), 0o666); err != nil {
			return err
		}
	}
	for _, name := range []string{"logmill", "exporter", "mapper", "reducer"} {
		if err := copyProgram(name, filepath.Join(dir, "bin", name)); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, "logmill-job.yaml"), a.Job, 0o666)
}

func copyProgram(name, to string) error {
	from, err := runner.FindProgram(name)
	if err != nil {
		return err
	}
	program, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, program, 0o777)
}
