"""Which wheels suit a device, and what is wrong with those that are installed."""

from collections.abc import Iterator

from packaging.requirements import Requirement

from figbench.backend.interface import Wheels
from figbench.errors import Unavailable
from figbench.install.installation import CUDNN, Installation, Survey
from figbench.report.format import Device

OLDEST_DRIVERS = {12: 525, 13: 580}
OLDEST_FOR_CUDA_13 = (7, 5)


def wheels_for(device: Device) -> Wheels:
    if device.cuda_version is None or device.compute_capability is None:
        return Wheels(cuda=None)
    if (driver := device.cuda_version[0]) < 12:
        raise Unavailable(
            f"the driver runs CUDA {driver}, and every framework needs 12. Upgrade it to "
            f"{OLDEST_DRIVERS[12]} or later."
        )
    newest = driver >= 13 and device.compute_capability >= OLDEST_FOR_CUDA_13
    return Wheels(13 if newest else 12, device.compute_capability)


def problems(installation: Installation, device: Device) -> Iterator[str]:
    """Each with the line that fixes it. On a CPU no CUDA wheel is loaded, so none matters."""
    survey = installation.survey
    if not (isinstance(survey, Survey) and device.cuda_version and device.compute_capability):
        return
    fix = f"Fix it with: figbench setup {installation.name}"
    if set(CUDNN) <= set(survey.versions):
        yield f"{' and '.join(CUDNN)} are both installed, and overwrite each other's files. {fix}"
    builds = [name for name in installation.backend.cuda_distributions if name in survey.cudnn]
    if len(builds) > 1:
        yield f"{' and '.join(builds)} are both installed, and only one can be loaded. {fix}"
    for name in builds:
        wanted, build = Requirement(survey.cudnn[name]), f"{name} {survey.versions[name]}"
        cudnn = wanted.name.replace("_", "-")
        cuda = int(cudnn.removeprefix("nvidia-cudnn-cu"))
        if cuda > device.cuda_version[0]:
            newer = f" (driver {OLDEST_DRIVERS[cuda]})" if cuda in OLDEST_DRIVERS else ""
            yield (
                f"{build} is built for CUDA {cuda}{newer}, but this driver runs CUDA "
                f"{device.cuda_version[0]}. {fix}"
            )
        elif cuda >= 13 and device.compute_capability < OLDEST_FOR_CUDA_13:
            yield f"{build} is built for CUDA {cuda}, which has dropped the {device.name}. {fix}"
        found = survey.versions.get(cudnn)
        if found and not wanted.specifier.contains(found, prereleases=True):
            yield f"{build} needs {cudnn}{wanted.specifier}, but {found} is installed. {fix}"
