package runner

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"logmill/internal/storage"
)

func streamingJar() (string, error) {
	if jar := os.Getenv("HADOOP_STREAMING_JAR"); jar != "" {
		return filepath.Abs(jar)
	}
	if home := os.Getenv("HADOOP_HOME"); home != "" {
		for _, dir := range []string{"share/hadoop/tools/lib", "../hadoop-mapreduce", "."} {
			if jars, _ := filepath.Glob(filepath.Join(storage.EscapeGlob(home), dir, "hadoop-streaming*.jar")); len(jars) > 0 {
				return filepath.Abs(jars[0])
			}
		}
	}
	return "", errors.New("found no Hadoop Streaming jar: set HADOOP_STREAMING_JAR to it, or HADOOP_HOME to the installation")
}

// FindProgram looks for one of logmill's beside this program, and then on PATH.
func FindProgram(name string) (string, error) {
	if self, err := os.Executable(); err == nil {
		if beside, err := exec.LookPath(filepath.Join(filepath.Dir(self), name)); err == nil {
			return beside, nil
		}
	}
	found, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("found no `%s` program: put it beside logmill, as `make build` does", name)
	}
	return found, nil
}
