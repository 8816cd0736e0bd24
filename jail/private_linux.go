package jail

import (
	"os"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/jail/internal/wire"
)

func (b *linuxBackend) tempFolder() (PrivateFolder, error) {
	resident, err := b.liveResident()
	if err != nil {
		return PrivateFolder{}, err
	}
	if !resident.spec.Plan.Namespaces {
		return hostFolder(resident.spec.Temp), nil
	}
	return PrivateFolder{Path: "/tmp", Mounts: tempMountPoints(resident.spec.Layout), Open: resident.openTemp}, nil
}

// openTemp opens the /tmp of a jail with namespaces.
func (r *residentClient) openTemp() (*os.File, error) {
	answer, err := r.call(&wire.Request{Op: wire.OpTemp})
	if err != nil {
		return nil, err
	}
	mount := os.NewFile(uintptr(answer.descriptors[0]), "temp")
	defer mount.Close()
	return files.Open(mount, "tmp", files.Folder)
}
