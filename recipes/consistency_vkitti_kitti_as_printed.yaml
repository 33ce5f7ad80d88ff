# consistency_vkitti_kitti as the paper prints it, without the choices that only its code shows.
extends: [consistency_vkitti_kitti, parts/consistency_as_printed]
