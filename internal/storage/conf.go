package storage

import (
	"cmp"
	"context"
	"encoding/xml"
	"maps"
	"os"
	"sync"

	"github.com/colinmarc/hdfs/v2/hadoopconf"
)

// Properties are Hadoop's settings, by name.
type Properties map[string]string

type confFile struct {
	XMLName    xml.Name       `xml:"configuration"`
	Properties []confProperty `xml:"property"`
}

type confProperty struct {
	Name  string `xml:"name"`
	Value string `xml:"value"`
}

// ReadXML adds the properties of one of Hadoop's configuration files.
func (p Properties) ReadXML(name string) error {
	var file confFile
	data, err := os.ReadFile(name)
	if err == nil {
		err = xml.Unmarshal(data, &file)
	}
	for _, property := range file.Properties {
		p[property.Name] = property.Value
	}
	return err
}

// New returns an FS that follows the Hadoop configuration of the environment.
func New(ctx context.Context) *FS { return NewWith(ctx, nil) }

// NewWith is New with properties that override that configuration.
func NewWith(ctx context.Context, overrides Properties) *FS {
	return &FS{
		ctx: ctx, volumes: map[string]volume{"": local{}},
		conf: sync.OnceValues(func() (hadoopconf.HadoopConf, error) {
			conf := hadoopconf.HadoopConf{}
			found, err := hadoopconf.LoadFromEnvironment()
			maps.Copy(conf, found)
			maps.Copy(conf, overrides)
			return conf, err
		}),
		overrides: sync.OnceValues(func() (*os.File, error) { return overrides.scratchFile() }),
	}
}

// scratchFile returns the properties as a file for `hadoop fs -conf`, or nil if there are none.
// They may hold secrets, so they go neither on a command line nor under a name.
func (p Properties) scratchFile() (*os.File, error) {
	if len(p) == 0 {
		return nil, nil
	}
	var conf confFile
	for name, value := range p {
		conf.Properties = append(conf.Properties, confProperty{name, value})
	}
	file, err := NewScratchFile()
	if err != nil {
		return nil, err
	}
	return file, xml.NewEncoder(file).Encode(conf)
}

// Property returns one of Hadoop's settings.
func (f *FS) Property(name string) (string, error) {
	conf, err := f.conf()
	return conf[name], err
}

// Default returns the root of Hadoop's default file system, which is empty if that is the local disk.
func (f *FS) Default() (string, error) {
	conf, err := f.conf()
	return locate(cmp.Or(conf["fs.defaultFS"], conf["fs.default.name"])).root, err
}

// Qualify resolves a path as Hadoop does: one without a scheme is on the default file system,
// where a relative one starts at the user's home.
func (f *FS) Qualify(name string) (string, error) {
	root, err := f.Default()
	switch {
	case err != nil:
		return "", err
	case root == "" || remoteRoot.MatchString(name):
		return Abs(name)
	case name != "" && name[0] == '/':
		return Join(root, name), nil
	}
	return Join(root, "user", f.user(root), name), nil
}

// user returns the name by which a file system knows the user.
func (f *FS) user(root string) string {
	if v, err := f.volume(root); err == nil {
		if direct, ok := v.(hdfsVolume); ok {
			return shortName(direct.User())
		}
	}
	if owner := tokenOwner(); owner != "" {
		return shortName(owner)
	}
	return User()
}
