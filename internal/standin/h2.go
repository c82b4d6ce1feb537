package standin

import (
	"bufio"
	"cmp"
	_ "embed"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// ToolsVariable names the directory in which scripts/stand-ins has put H2 and the grammars.
const ToolsVariable = "LOGMILL_TEST_STAND_INS"

//go:embed Bridge.java
var bridgeSource []byte

// bridgeInput is kept open for as long as the bridge is to run.
var bridgeInput io.Closer //nolint:unused // only kept from the collector

// bridgeAddress starts H2, which ends with this process.
var bridgeAddress = sync.OnceValues(func() (string, error) {
	dir, err := os.MkdirTemp("", "logmill-bridge-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	source := filepath.Join(dir, "Bridge.java")
	if err := os.WriteFile(source, bridgeSource, 0o666); err != nil {
		return "", err
	}
	if said, err := exec.Command("javac", source).CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, said)
	}
	java := exec.Command("java", "-Duser.timezone=UTC", "-XX:+UseSerialGC", "-cp", dir+":"+filepath.Join(os.Getenv(ToolsVariable), "h2.jar"), "Bridge")
	out, outErr := java.StdoutPipe()
	bridgeInput, err = java.StdinPipe()
	if err := cmp.Or(outErr, err, java.Start()); err != nil {
		return "", err
	}
	var port int
	_, err = fmt.Fscan(out, &port)
	return fmt.Sprint("127.0.0.1:", port), err
})

// A cell is a value on its way to H2 or from it.
type cell struct {
	form form
	data string
}

type form byte

const (
	null form = iota
	text
	binaryData
)

func textCell(data string) cell { return cell{text, data} }

// A result has names and types if its statement was a query.
type result struct {
	changed      int
	names, types []cell
	rows         [][]cell
}

type h2Error struct {
	code    int
	message string
}

func (e *h2Error) Error() string { return e.message }

// An h2Conn is a connection of the bridge's. A request is a statement, whether to go on after an error, and a table of
// arguments, for each row of which it runs. A reply is an error's code and text, a count, and a table.
type h2Conn struct {
	net.Conn
	in *bufio.Reader
}

func dialH2(address, url string) (*h2Conn, error) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	_, err = conn.Write(appendCell(nil, textCell(url)))
	return &h2Conn{conn, bufio.NewReader(conn)}, err
}

func appendCell(dst []byte, c cell) []byte {
	return append(binary.BigEndian.AppendUint32(append(dst, byte(c.form)), uint32(len(c.data))), c.data...)
}

func (c *h2Conn) run(statement string, arguments ...cell) (result, error) {
	return c.runEach(statement, [][]cell{arguments}, false)
}

func (c *h2Conn) runEach(statement string, rows [][]cell, goOn bool) (r result, err error) {
	request, _ := binary.Append(appendCell(nil, textCell(statement)), binary.BigEndian, struct {
		GoOn          bool
		Rows, Columns int32
	}{goOn, int32(len(rows)), int32(len(rows[0]))})
	for _, row := range rows {
		for _, argument := range row {
			request = appendCell(request, argument)
		}
	}
	_, err = c.Write(request)
	take := func(n int) []byte {
		data := make([]byte, n)
		if err == nil {
			_, err = io.ReadFull(c.in, data)
		}
		return data
	}
	number := func() int { return int(int32(binary.BigEndian.Uint32(take(4)))) }
	value := func() cell { return cell{form(take(1)[0]), string(take(number()))} }
	code, message := number(), value()
	r.changed = number()
	for height, width := number(), number(); height > 0; height-- {
		row := make([]cell, width)
		for i := range row {
			row[i] = value()
		}
		r.rows = append(r.rows, row)
	}
	if len(r.rows) > 0 {
		r.names, r.types, r.rows = r.rows[0], r.rows[1], r.rows[2:]
	}
	if err == nil && code != 0 {
		err = &h2Error{code, strings.Replace(message.data, "; SQL statement:\n", ", in ", 1)}
	}
	return r, err
}
