# /// script
# dependencies = ["packaging==26.4"]
# ///
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

versions = sorted(Version(text) for text in ["1.10", "1.2", "2.0rc1", "1.2.post1", "0.9"])
print([str(version) for version in versions])
print([str(version) for version in SpecifierSet(">=1.0,<2").filter(versions)])
requirement = Requirement('Sample_Package[fast]>=1.2; python_version >= "3.8"')
print(canonicalize_name(requirement.name), sorted(requirement.extras), requirement.marker.evaluate())
