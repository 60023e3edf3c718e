/// Every method and constant of Apple's that the plugin or its tests use. No message is sent in any other way, so that
/// tests/metal/api_test.cpp can compare them all with the SDK's.
#pragma once

#include "metal/objc.hpp"

namespace dc::metal {

#define DC_OBJC_TYPE(Name)                      \
  struct Name : NSObject {                      \
    static constexpr const char* kName = #Name; \
  }
#define DC_OBJC_SUBTYPE(Name, Parent)           \
  struct Name : Parent {                        \
    static constexpr const char* kName = #Name; \
  }
DC_OBJC_TYPE(NSArray);
DC_OBJC_TYPE(NSDictionary);
DC_OBJC_TYPE(NSError);
DC_OBJC_TYPE(NSProcessInfo);
DC_OBJC_TYPE(NSString);
DC_OBJC_TYPE(NSURL);
DC_OBJC_TYPE(MTLArgument);
DC_OBJC_TYPE(MTLBinaryArchive);
DC_OBJC_TYPE(MTLBinaryArchiveDescriptor);
DC_OBJC_TYPE(MTLBinding);
DC_OBJC_TYPE(MTLCommandBuffer);
DC_OBJC_TYPE(MTLCommandEncoder);
DC_OBJC_TYPE(MTLCommandQueue);
DC_OBJC_TYPE(MTLCompileOptions);
DC_OBJC_TYPE(MTLComputePipelineDescriptor);
DC_OBJC_TYPE(MTLComputePipelineReflection);
DC_OBJC_TYPE(MTLComputePipelineState);
DC_OBJC_TYPE(MTLDevice);
DC_OBJC_TYPE(MTLFunction);
DC_OBJC_TYPE(MTLLibrary);
DC_OBJC_TYPE(MTLResource);
DC_OBJC_TYPE(MTLSharedEvent);
DC_OBJC_TYPE(MPSMatrix);
DC_OBJC_TYPE(MPSMatrixDescriptor);
DC_OBJC_TYPE(MPSMatrixMultiplication);
DC_OBJC_SUBTYPE(MTLBlitCommandEncoder, MTLCommandEncoder);
DC_OBJC_SUBTYPE(MTLBuffer, MTLResource);
DC_OBJC_SUBTYPE(MTLBufferBinding, MTLBinding);
DC_OBJC_SUBTYPE(MTLComputeCommandEncoder, MTLCommandEncoder);
#undef DC_OBJC_TYPE
#undef DC_OBJC_SUBTYPE

struct MTLSize {
  static constexpr const char* kEncoding = "{MTLSize=QQQ}";
  UInteger width, height, depth;
};

struct NSRange {
  static constexpr const char* kEncoding = "{_NSRange=QQ}";
  UInteger location, length;
};

struct NSOperatingSystemVersion {
  static constexpr const char* kEncoding = "{NSOperatingSystemVersion=qqq}";
  Integer major_version, minor_version, patch_version;
};

/// A method is named after its owner and its selector.
namespace api {

// clang-format off
inline const ClassMethod<NSString, NSString*(const char*)> string_from{"stringWithUTF8String:"};
inline const Method<NSString, const char*()> string_utf8{"UTF8String"};
inline const ClassMethod<NSArray, NSArray*(NSObject*)> array_of{"arrayWithObject:"};
inline const Method<NSArray, UInteger()> array_count{"count"};
inline const Method<NSArray, NSObject*(UInteger)> array_at{"objectAtIndex:"};
inline const ClassMethod<NSDictionary, NSDictionary*(NSObject*, NSString*)> dictionary_of{"dictionaryWithObject:forKey:"};
inline const Method<NSDictionary, UInteger()> dictionary_count{"count"};
inline const ClassMethod<NSURL, NSURL*(NSString*)> url_of_file{"fileURLWithPath:"};
inline const Method<NSError, Integer()> error_code{"code"};
inline const Method<NSError, NSString*()> error_description{"localizedDescription"};
inline const ClassMethod<NSProcessInfo, NSProcessInfo*()> process_info{"processInfo"};
inline const Method<NSProcessInfo, NSOperatingSystemVersion()> process_system_version{"operatingSystemVersion"};
inline const Method<NSProcessInfo, NSString*()> process_system_version_string{"operatingSystemVersionString"};

inline const Method<MTLDevice, NSString*()> device_name{"name"};
inline const Method<MTLDevice, UInteger()> device_registry_id{"registryID"};
inline const Method<MTLDevice, Bool(Integer)> device_supports_family{"supportsFamily:"};
inline const Method<MTLDevice, Bool()> device_supports_ray_tracing{"supportsRaytracing"};
inline const Method<MTLDevice, Bool()> device_has_unified_memory{"hasUnifiedMemory"};
inline const Method<MTLDevice, Bool()> device_is_low_power{"isLowPower"};
inline const Method<MTLDevice, Bool()> device_is_removable{"isRemovable"};
inline const Method<MTLDevice, UInteger()> device_working_set{"recommendedMaxWorkingSetSize"};
inline const Method<MTLDevice, UInteger()> device_allocated_size{"currentAllocatedSize"};
inline const Method<MTLDevice, UInteger()> device_max_buffer_length{"maxBufferLength"};
inline const Method<MTLDevice, UInteger()> device_max_threadgroup_memory{"maxThreadgroupMemoryLength"};
inline const Method<MTLDevice, MTLSize()> device_max_threads{"maxThreadsPerThreadgroup"};
inline const Method<MTLDevice, Ref<MTLCommandQueue>()> device_new_queue{"newCommandQueue"};
inline const Method<MTLDevice, Ref<MTLSharedEvent>()> device_new_event{"newSharedEvent"};
inline const Method<MTLDevice, Ref<MTLBuffer>(UInteger, UInteger)> device_new_buffer{"newBufferWithLength:options:"};
inline const Method<MTLDevice, Ref<MTLBuffer>(void*, UInteger, UInteger, const Block*)>
    device_new_buffer_no_copy{"newBufferWithBytesNoCopy:length:options:deallocator:"};
inline const Method<MTLDevice, Ref<MTLLibrary>(NSString*, MTLCompileOptions*, NSError**)>
    device_compile_library{"newLibraryWithSource:options:error:"};
inline const Method<MTLDevice, Ref<MTLLibrary>(NSObject*, NSError**)> device_load_library{"newLibraryWithData:error:"};
inline const Method<MTLDevice, Ref<MTLComputePipelineState>(MTLComputePipelineDescriptor*, UInteger,
                                                            MTLComputePipelineReflection**, NSError**)>
    device_new_pipeline{"newComputePipelineStateWithDescriptor:options:reflection:error:"};
inline const Method<MTLDevice, Ref<MTLBinaryArchive>(MTLBinaryArchiveDescriptor*, NSError**)>
    device_new_archive{"newBinaryArchiveWithDescriptor:error:"};

inline const Method<MTLResource, MTLDevice*()> resource_device{"device"};
inline const Method<MTLResource, UInteger()> resource_storage_mode{"storageMode"};
inline const Method<MTLResource, UInteger()> resource_hazard_tracking{"hazardTrackingMode"};
inline const Method<MTLBuffer, void*()> buffer_contents{"contents"};
inline const Method<MTLBuffer, UInteger()> buffer_length{"length"};

inline const Method<MTLCompileOptions, void(UInteger)> options_set_language{"setLanguageVersion:"};
inline const Method<MTLCompileOptions, void(NSDictionary*)> options_set_macros{"setPreprocessorMacros:"};
inline const Method<MTLCompileOptions, void(Bool)> options_set_fast_math{"setFastMathEnabled:", {.end = 15}};
inline const Method<MTLCompileOptions, void(Integer)> options_set_math_mode{"setMathMode:", {.first = 15}};
inline const Method<MTLCompileOptions, void(Integer)> options_set_math_functions{"setMathFloatingPointFunctions:", {.first = 15}};
inline const Method<MTLLibrary, NSArray*()> library_function_names{"functionNames"};
inline const Method<MTLLibrary, Ref<MTLFunction>(NSString*)> library_new_function{"newFunctionWithName:"};
inline const Method<MTLFunction, UInteger()> function_type{"functionType"};
inline const Method<MTLFunction, NSDictionary*()> function_constants{"functionConstantsDictionary"};

inline const Method<MTLComputePipelineDescriptor, void(MTLFunction*)> descriptor_set_function{"setComputeFunction:"};
inline const Method<MTLComputePipelineDescriptor, void(NSString*)> descriptor_set_label{"setLabel:"};
inline const Method<MTLComputePipelineDescriptor, void(NSArray*)> descriptor_set_archives{"setBinaryArchives:"};
inline const Method<MTLComputePipelineDescriptor, void(UInteger)> descriptor_set_max_threads{"setMaxTotalThreadsPerThreadgroup:"};
inline const Method<MTLComputePipelineState, UInteger()> pipeline_max_threads{"maxTotalThreadsPerThreadgroup"};
inline const Method<MTLComputePipelineState, UInteger()> pipeline_execution_width{"threadExecutionWidth"};
inline const Method<MTLComputePipelineState, UInteger()> pipeline_static_memory{"staticThreadgroupMemoryLength"};

inline const Method<MTLComputePipelineReflection, NSArray*()> reflection_arguments{"arguments", {.end = 13}};
inline const Method<MTLArgument, Bool()> argument_is_active{"isActive", {.end = 13}};
inline const Method<MTLArgument, NSString*()> argument_name{"name", {.end = 13}};
inline const Method<MTLArgument, UInteger()> argument_type{"type", {.end = 13}};
inline const Method<MTLArgument, UInteger()> argument_index{"index", {.end = 13}};
inline const Method<MTLArgument, UInteger()> argument_size{"bufferDataSize", {.end = 13}};
inline const Method<MTLArgument, UInteger()> argument_alignment{"bufferAlignment", {.end = 13}};
inline const Method<MTLComputePipelineReflection, NSArray*()> reflection_bindings{"bindings", {.first = 13}};
inline const Method<MTLBinding, Bool()> binding_is_used{"isUsed", {.first = 13}};
inline const Method<MTLBinding, NSString*()> binding_name{"name", {.first = 13}};
inline const Method<MTLBinding, Integer()> binding_type{"type", {.first = 13}};
inline const Method<MTLBinding, UInteger()> binding_index{"index", {.first = 13}};
inline const Method<MTLBufferBinding, UInteger()> binding_size{"bufferDataSize", {.first = 13}};
inline const Method<MTLBufferBinding, UInteger()> binding_alignment{"bufferAlignment", {.first = 13}};

inline const Method<MTLBinaryArchiveDescriptor, void(NSURL*)> archive_descriptor_set_url{"setUrl:"};
inline const Method<MTLBinaryArchive, Bool(MTLComputePipelineDescriptor*, NSError**)>
    archive_add{"addComputePipelineFunctionsWithDescriptor:error:"};
inline const Method<MTLBinaryArchive, Bool(NSURL*, NSError**)> archive_serialize{"serializeToURL:error:"};

inline const Method<MTLSharedEvent, void(UInteger)> event_set_value{"setSignaledValue:"};
inline const Method<MTLCommandQueue, void(NSString*)> queue_set_label{"setLabel:"};
inline const Method<MTLCommandQueue, MTLDevice*()> queue_device{"device"};
inline const Method<MTLCommandQueue, MTLCommandBuffer*()> queue_command_buffer{"commandBuffer"};
inline const Method<MTLCommandBuffer, MTLComputeCommandEncoder*()> commands_compute_encoder{"computeCommandEncoder"};
inline const Method<MTLCommandBuffer, MTLBlitCommandEncoder*()> commands_blit_encoder{"blitCommandEncoder"};
inline const Method<MTLCommandBuffer, void(MTLSharedEvent*, UInteger)> commands_wait_for{"encodeWaitForEvent:value:"};
inline const Method<MTLCommandBuffer, void(MTLSharedEvent*, UInteger)> commands_signal{"encodeSignalEvent:value:"};
inline const Method<MTLCommandBuffer, void(const Block*)> commands_on_completion{"addCompletedHandler:"};
inline const Method<MTLCommandBuffer, void()> commands_commit{"commit"};
inline const Method<MTLCommandBuffer, UInteger()> commands_status{"status"};
inline const Method<MTLCommandBuffer, NSError*()> commands_error{"error"};
inline const Method<MTLCommandBuffer, double()> commands_gpu_end_time{"GPUEndTime"};

inline const Method<MTLCommandEncoder, void()> encoder_end{"endEncoding"};
inline const Method<MTLCommandEncoder, void(NSString*)> encoder_push_marker{"pushDebugGroup:"};
inline const Method<MTLCommandEncoder, void()> encoder_pop_marker{"popDebugGroup"};
inline const Method<MTLComputeCommandEncoder, void(MTLComputePipelineState*)> compute_set_pipeline{"setComputePipelineState:"};
inline const Method<MTLComputeCommandEncoder, void(MTLBuffer*, UInteger, UInteger)> compute_set_buffer{"setBuffer:offset:atIndex:"};
inline const Method<MTLComputeCommandEncoder, void(const void*, UInteger, UInteger)> compute_set_bytes{"setBytes:length:atIndex:"};
inline const Method<MTLComputeCommandEncoder, void(UInteger, UInteger)>
    compute_set_threadgroup_memory{"setThreadgroupMemoryLength:atIndex:"};
inline const Method<MTLComputeCommandEncoder, void(MTLSize, MTLSize)> compute_dispatch{"dispatchThreadgroups:threadsPerThreadgroup:"};
inline const Method<MTLBlitCommandEncoder, void(MTLBuffer*, UInteger, MTLBuffer*, UInteger, UInteger)>
    blit_copy{"copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:"};
inline const Method<MTLBlitCommandEncoder, void(MTLBuffer*, NSRange, std::uint8_t)> blit_fill{"fillBuffer:range:value:"};
inline const Method<MTLBlitCommandEncoder, void(MTLResource*)> blit_synchronize{"synchronizeResource:"};

inline const ClassMethod<MPSMatrixDescriptor, MPSMatrixDescriptor*(UInteger, UInteger, UInteger, std::uint32_t)>
    matrix_descriptor{"matrixDescriptorWithRows:columns:rowBytes:dataType:"};
inline const Method<MPSMatrix, Ref<MPSMatrix>(MTLBuffer*, UInteger, MPSMatrixDescriptor*)> matrix_init{"initWithBuffer:offset:descriptor:"};
inline const Method<MPSMatrixMultiplication, Ref<MPSMatrixMultiplication>(MTLDevice*, Bool, Bool, UInteger, UInteger, UInteger, double, double)>
    product_init{"initWithDevice:transposeLeft:transposeRight:resultRows:resultColumns:interiorColumns:alpha:beta:"};
inline const Method<MPSMatrixMultiplication, void(MTLCommandBuffer*, MPSMatrix*, MPSMatrix*, MPSMatrix*)>
    product_encode{"encodeToCommandBuffer:leftMatrix:rightMatrix:resultMatrix:"};
// clang-format on

}  // namespace api

#define DC_METAL_CONSTANT(Name, value) \
  inline const Constant k##Name { "MTL" #Name, value }
DC_METAL_CONSTANT(GPUFamilyApple7, 1007);
DC_METAL_CONSTANT(GPUFamilyApple8, 1008);
DC_METAL_CONSTANT(GPUFamilyApple9, 1009);
DC_METAL_CONSTANT(GPUFamilyApple10, 1010);
DC_METAL_CONSTANT(GPUFamilyMac1, 2001);
DC_METAL_CONSTANT(GPUFamilyMac2, 2002);
DC_METAL_CONSTANT(GPUFamilyCommon3, 3003);
DC_METAL_CONSTANT(LanguageVersion2_4, 0x20004);
DC_METAL_CONSTANT(LanguageVersion3_0, 0x30000);
DC_METAL_CONSTANT(LanguageVersion3_1, 0x30001);
DC_METAL_CONSTANT(LanguageVersion3_2, 0x30002);
DC_METAL_CONSTANT(MathModeSafe, 0);
DC_METAL_CONSTANT(MathModeFast, 2);
DC_METAL_CONSTANT(MathFloatingPointFunctionsFast, 0);
DC_METAL_CONSTANT(MathFloatingPointFunctionsPrecise, 1);
DC_METAL_CONSTANT(ResourceStorageModeShared, 0);
DC_METAL_CONSTANT(ResourceStorageModeManaged, 16);
DC_METAL_CONSTANT(ResourceStorageModePrivate, 32);
DC_METAL_CONSTANT(ResourceHazardTrackingModeUntracked, 256);
DC_METAL_CONSTANT(StorageModeShared, 0);
DC_METAL_CONSTANT(StorageModeManaged, 1);
DC_METAL_CONSTANT(StorageModePrivate, 2);
DC_METAL_CONSTANT(HazardTrackingModeUntracked, 1);
DC_METAL_CONSTANT(HazardTrackingModeTracked, 2);
DC_METAL_CONSTANT(FunctionTypeKernel, 3);
DC_METAL_CONSTANT(PipelineOptionNone, 0);
DC_METAL_CONSTANT(PipelineOptionBindingInfo, 1);
DC_METAL_CONSTANT(ArgumentTypeBuffer, 0);
DC_METAL_CONSTANT(ArgumentTypeThreadgroupMemory, 1);
DC_METAL_CONSTANT(BindingTypeBuffer, 0);
DC_METAL_CONSTANT(CommandBufferStatusNotEnqueued, 0);
DC_METAL_CONSTANT(CommandBufferStatusCommitted, 2);
DC_METAL_CONSTANT(CommandBufferStatusCompleted, 4);
DC_METAL_CONSTANT(CommandBufferStatusError, 5);
DC_METAL_CONSTANT(CommandBufferErrorInternal, 1);
DC_METAL_CONSTANT(CommandBufferErrorTimeout, 2);
DC_METAL_CONSTANT(CommandBufferErrorPageFault, 3);
DC_METAL_CONSTANT(CommandBufferErrorOutOfMemory, 8);
DC_METAL_CONSTANT(CommandBufferErrorDeviceRemoved, 11);
#undef DC_METAL_CONSTANT
inline const Constant kDataTypeFloat32{"MPSDataTypeFloat32", 0x10000020};

}  // namespace dc::metal
