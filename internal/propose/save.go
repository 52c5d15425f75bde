package propose

import (
	"errors"
	"io"
	"os"
)

// Save writes the configuration. Unless it may replace a file, the error for one matches fs.ErrExist.
func (p *Proposal) Save(name string, replace bool) error {
	mode := os.O_EXCL
	if replace {
		mode = os.O_TRUNC
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|mode, 0o666)
	if err != nil {
		return err
	}
	_, err = io.WriteString(file, p.YAML)
	return errors.Join(err, file.Close())
}
