//! The `VkFormat`s that have a DXGI format's layout in memory.

use super::Format;

/// Each with its number, and its name without `VK_FORMAT_`.
const TWINS: [(Format, u32, &str); 50] = {
    use Format::*;
    [
        (R32G32B32A32Float, 109, "R32G32B32A32_SFLOAT"),
        (R32G32B32A32Uint, 107, "R32G32B32A32_UINT"),
        (R32G32B32A32Sint, 108, "R32G32B32A32_SINT"),
        (R32G32B32Float, 106, "R32G32B32_SFLOAT"),
        (R32G32B32Uint, 104, "R32G32B32_UINT"),
        (R32G32B32Sint, 105, "R32G32B32_SINT"),
        (R16G16B16A16Float, 97, "R16G16B16A16_SFLOAT"),
        (R16G16B16A16Unorm, 91, "R16G16B16A16_UNORM"),
        (R16G16B16A16Uint, 95, "R16G16B16A16_UINT"),
        (R16G16B16A16Snorm, 92, "R16G16B16A16_SNORM"),
        (R16G16B16A16Sint, 96, "R16G16B16A16_SINT"),
        (R32G32Float, 103, "R32G32_SFLOAT"),
        (R32G32Uint, 101, "R32G32_UINT"),
        (R32G32Sint, 102, "R32G32_SINT"),
        (R10G10B10A2Unorm, 64, "A2B10G10R10_UNORM_PACK32"),
        (R10G10B10A2Uint, 68, "A2B10G10R10_UINT_PACK32"),
        (R11G11B10Float, 122, "B10G11R11_UFLOAT_PACK32"),
        (R8G8B8A8Unorm, 37, "R8G8B8A8_UNORM"),
        (R8G8B8A8UnormSrgb, 43, "R8G8B8A8_SRGB"),
        (R8G8B8A8Uint, 41, "R8G8B8A8_UINT"),
        (R8G8B8A8Snorm, 38, "R8G8B8A8_SNORM"),
        (R8G8B8A8Sint, 42, "R8G8B8A8_SINT"),
        (R16G16Float, 83, "R16G16_SFLOAT"),
        (R16G16Unorm, 77, "R16G16_UNORM"),
        (R16G16Uint, 81, "R16G16_UINT"),
        (R16G16Snorm, 78, "R16G16_SNORM"),
        (R16G16Sint, 82, "R16G16_SINT"),
        (R32Float, 100, "R32_SFLOAT"),
        (R32Uint, 98, "R32_UINT"),
        (R32Sint, 99, "R32_SINT"),
        (R8G8Unorm, 16, "R8G8_UNORM"),
        (R8G8Uint, 20, "R8G8_UINT"),
        (R8G8Snorm, 17, "R8G8_SNORM"),
        (R8G8Sint, 21, "R8G8_SINT"),
        (R16Float, 76, "R16_SFLOAT"),
        (R16Unorm, 70, "R16_UNORM"),
        (R16Uint, 74, "R16_UINT"),
        (R16Snorm, 71, "R16_SNORM"),
        (R16Sint, 75, "R16_SINT"),
        (R8Unorm, 9, "R8_UNORM"),
        (R8Uint, 13, "R8_UINT"),
        (R8Snorm, 10, "R8_SNORM"),
        (R8Sint, 14, "R8_SINT"),
        (A8Unorm, 1_000_470_001, "A8_UNORM"),
        (B5G6R5Unorm, 4, "R5G6B5_UNORM_PACK16"),
        (B5G5R5A1Unorm, 8, "A1R5G5B5_UNORM_PACK16"),
        (B8G8R8A8Unorm, 44, "B8G8R8A8_UNORM"),
        (B8G8R8A8UnormSrgb, 50, "B8G8R8A8_SRGB"),
        (B4G4R4A4Unorm, 1_000_340_000, "A4R4G4B4_UNORM_PACK16"),
        (R9G9B9E5Sharedexp, 123, "E5B9G9R9_UFLOAT_PACK32"),
    ]
};

impl Format {
    /// The format that a `VkFormat` is.
    #[doc(hidden)]
    pub fn from_vulkan_number(number: u32) -> Option<Self> {
        TWINS.iter().find(|twin| twin.1 == number).map(|twin| twin.0)
    }

    /// The same by its name, without `VK_FORMAT_`.
    #[doc(hidden)]
    pub fn from_vulkan_name(name: &str) -> Option<Self> {
        let name = name.trim_end_matches("_KHR").trim_end_matches("_EXT");
        TWINS.iter().find(|twin| twin.2 == name).map(|twin| twin.0)
    }
}
