package storage

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/user"
	"path"
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"
)

// errNeedsJava marks a cluster that only Hadoop's own client can reach.
var errNeedsJava = errors.New("the built-in HDFS client cannot be used")

// hdfsVolume speaks HDFS itself, except for the content of erasure-coded and encrypted files.
type hdfsVolume struct {
	*hdfs.Client
	java volume
}

func dialHDFS(conf hadoopconf.HadoopConf, root string, java volume) (volume, error) {
	options := hdfs.ClientOptionsFromConf(conf)
	authority := strings.TrimPrefix(root, "hdfs://")
	switch namenodes := conf.NamenodesForNameservice(authority); {
	case namenodes != nil:
		options.Addresses = namenodes
	case strings.Contains(authority, ":"):
		options.Addresses = []string{authority}
	case authority != "":
		options.Addresses = []string{authority + ":8020"}
	case len(options.Addresses) == 0:
		return nil, errors.New("hdfs:/// names no NameNode: write hdfs://host:port/, or set HADOOP_CONF_DIR")
	}
	dialer := &net.Dialer{Timeout: 20 * time.Second}
	options.NamenodeDialFunc, options.DatanodeDialFunc = dialer.DialContext, dialer.DialContext
	options.NamenodeReadTimeout, options.NamenodeWriteTimeout = 2*time.Minute, 2*time.Minute
	options.DatanodeRecovery = true
	secure := options.KerberosClient != nil
	if options.User = User(); secure {
		options.User = ""
		if err := authenticate(&options); err != nil {
			return nil, err
		}
	}
	client, err := hdfs.NewClient(options)
	if _, down := errors.AsType[*net.OpError](err); err != nil && secure && !down {
		return nil, fmt.Errorf("%w: %w", errNeedsJava, err)
	} else if err != nil {
		return nil, &UnreachableError{fmt.Errorf("connect to %s: %w", root, err)}
	}
	return hdfsVolume{client, java}, nil
}

// UnreachableError reports a file system that is down.
type UnreachableError struct{ error }

// outage matches the failures of a cluster that is down or starting. Neither client gives them a type.
var outage = regexp.MustCompile(`no available namenodes|(?i:connection (refused|reset))|broken pipe|i/o timeout|EOF$|SafeModeException|safe mode|RetriableException`)

// Temporary says that trying again may succeed.
func (*UnreachableError) Temporary() bool { return true }

// User returns the name under which an unsecured cluster is used.
func User() string {
	// A task's process belongs to the NodeManager's account.
	if name := cmp.Or(os.Getenv("HADOOP_USER_NAME"), os.Getenv("mapreduce_job_user_name")); name != "" {
		return name
	}
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return os.Getenv("USER")
}

// shortName returns the user of a Kerberos principal.
func shortName(principal string) string {
	return principal[:strings.IndexAny(principal+"@", "/@")]
}

// needsJava reports whether a file, or those made in a directory, are encrypted or erasure-coded.
func needsJava(info fs.FileInfo) bool {
	const encrypted, erasureCoded = 2, 4
	status, ok := info.Sys().(*hdfs.FileStatus)
	return ok && (status.GetFlags()&(encrypted|erasureCoded) != 0 || status.GetFileEncryptionInfo() != nil)
}

func (v hdfsVolume) Native(dir string) bool {
	info, err := v.Stat(dir)
	return err == nil && !needsJava(info)
}

func (v hdfsVolume) Open(name string) (io.ReadCloser, error) {
	if info, err := v.Stat(name); err == nil && needsJava(info) {
		return v.java.Open(name)
	}
	return v.Client.Open(name)
}

// BeingWritten peeks at what the client learns from the NameNode on its first read, and tells nobody.
func (v hdfsVolume) BeingWritten(name string) (bool, error) {
	if info, err := v.Stat(name); err == nil && needsJava(info) {
		return v.java.BeingWritten(name)
	}
	file, err := v.Client.Open(name)
	if err != nil {
		return false, err
	}
	defer file.Close()
	if _, err := file.Read(make([]byte, 1)); err != nil && !errors.Is(err, io.EOF) {
		return false, err
	}
	return reflect.ValueOf(file).Elem().FieldByName("underConstruction").Bool(), nil
}

func (v hdfsVolume) Create(name string) (io.WriteCloser, error) {
	if !v.Native(path.Dir(name)) {
		return v.java.Create(name)
	}
	w, err := v.Client.Create(name)
	return hdfsWriter{w}, err
}

func (v hdfsVolume) MkdirAll(name string) error { return v.Client.MkdirAll(name, 0o755) }

type hdfsWriter struct{ *hdfs.FileWriter }

// Write passes over an empty slice, for which the client would start a block that it can never complete.
func (w hdfsWriter) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	return w.FileWriter.Write(p)
}

// Close waits for the NameNode to hear of the last block, as Hadoop's client does.
func (w hdfsWriter) Close() error {
	for pause := time.Millisecond; ; pause *= 2 {
		if err := w.FileWriter.Close(); !hdfs.IsErrReplicating(err) || pause > time.Minute {
			return err
		}
		time.Sleep(pause)
	}
}
