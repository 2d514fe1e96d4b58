/**:
  ros__parameters:
    # A preset, or the path of a model directory.
    model: "fast"
    # auto, cpu, cuda, cuda:N or torch-cpu.
    device: "auto"
    # Number of CPU threads for the engine.
    threads: 1
    # raw subscribes to image; compressed subscribes to image/compressed.
    image_transport: "raw"
    # Process only the newest frame. Set to false to process every frame of a bag.
    drop_frames: true
    # With drop_frames false: MiB of queued frames, beyond which the oldest is dropped.
    queue_megabytes: 256
    # Configure and activate at startup.
    autostart: true
    # Seconds without a new, decodable frame until tracks are lost; at least three frame intervals.
    silence_timeout: 0.5
    # Accept identical images or stamps as a live stream. Set to true for a simulator without sensor noise.
    allow_repeated_frames: false
    # Maximum age in seconds of the frame that a stamped init refers to.
    cache_seconds: 5.0
    # Maximum MiB of frames cached for stamped inits.
    cache_megabytes: 512
    # The images are rectified, so bearings use the projection matrix of camera_info.
    rectified: false
    # Maximum rate in Hz of ~/debug/image/compressed.
    jpeg_rate: 5.0
    # Maximum JPEG quality of ~/debug/image/compressed.
    jpeg_quality: 70
    # Maximum width in pixels of ~/debug/image/compressed.
    jpeg_width: 640
    # Maximum kbit/s of ~/debug/image/compressed.
    jpeg_bit_rate: 400.0
    # How a target's range is measured.
    range_source: "none"
    # For ground_plane: z of the ground in the fixed frame, in meters.
    ground_height: 0.0
    # For target_height: the target's height in meters.
    target_height: 0.0
    # Maximum seconds between the stamps of an image and its depth.
    max_depth_age: 0.1
    # Class ids of detector/detections to use: a list, or comma-separated. Empty uses all.
    detector_classes: ""
    # Detections with a lower score are ignored.
    detector_min_score: 0.3
    # Which detection starts a track while there is none.
    auto_start: "none"
    # The TF frame, z up, of the camera's pose. Empty uses the topic camera_pose.
    fixed_frame: ""
    # Maximum seconds that a frame waits for its depth and pose.
    sync_timeout: 0.03
    # The track of ~/pose, ~/odometry and ~/line_of_sight. Empty selects the oldest.
    primary_id: ""

    # Each model brings its own values for the rest. Uncomment a line to override one.

    # Fit spatial and channel attention gates to each target on its first frame.
    # attention: true
    # Relax the cosine window while the result differs from the template.
    # flexible_constraint: true
    # Merge confident results into the cumulative template.
    # template_update: true
    # Use the small search crop while steady, search again after a large move or a weak match, and calibrate sizes.
    # second_look: true
    # Search the whole frame for a lost target; if false, only near its last position.
    # redetect: true
    # auto resumes a lost track when the evidence is sufficient; confirm only offers the match as a candidate.
    # reacquisition: "auto"
    # Seconds in the state lost after which a track ends; 0 is never.
    # give_up_after: 0.0
    # Minimum confidence of the state tracking.
    # tracking_threshold: 0.35
    # Confidence below which a frame is a miss; consecutive misses make the state lost.
    # lost_threshold: 0.3
    # Weight of the cosine window (pysot's window_influence); higher favors small moves.
    # window_weight: 0.4
    # Penalty on a change of size or aspect ratio (pysot's penalty_k); higher favors a constant size.
    # size_penalty: 0.1
    # Size learning rate per frame at a score of 1 (pysot's lr); higher is faster.
    # size_rate: 0.25
    # Frames between template and constraint updates. Above 1, an update waits for a frame with one search pass.
    # update_interval: 10
    # Standard deviations above its mean at which the feature distance relaxes the window.
    # constraint_margin: 2.0
    # Triggered frames until the window is flat.
    # constraint_frames: 20
    # Gradient steps of the attention fit; more make init slower.
    # attention_steps: 20
    # Shifted crops that the attention is fitted on, besides the template.
    # attention_views: 4
    # Learning rate of the spatial gate.
    # attention_rate_shallow: 0.004
    # Learning rate of the second level's channel gate.
    # attention_rate_middle: 0.05
    # Learning rate of the third level's channel gate. No effect on fast and dba (two levels).
    # attention_rate_deep: 0.0006
